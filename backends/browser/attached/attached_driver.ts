import type { BrowserContext } from "playwright-core";
import { resultWithin, untilAborted } from "../../../runtime/lib/async.ts";
import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";
import type { BrowserChoice } from "../choose_browser.ts";
import { openCloudBrowser } from "../cloud/mod.ts";
import type { CloudDeps } from "../cloud/rent_browser.ts";
import { connectPlaywright, CONTEXT_OPTIONS } from "../connect_playwright.ts";
import type { Driver } from "../driver.ts";
import { PageController } from "../page/page_controller.ts";
import type { BrowserUrlGuard } from "../url_guard.ts";
import { CdpSocket } from "./cdp_socket.ts";
import { OwnTabs } from "./own_tabs.ts";

const CLOSE_MS = 5000;

type AttachedChoice = Exclude<BrowserChoice, { program: string }>;

/**
 * Attaches to a browser that Talaria did not start. In the user's own browser, a scope that `sharesLogins` gets tabs in
 * their profile. Every other scope gets a new context.
 */
export async function openAttachedDriver(
  choice: AttachedChoice,
  deps: Omit<CloudDeps, "useGateway"> & { sharesLogins: boolean },
  urlGuard: BrowserUrlGuard,
  signal: AbortSignal,
): Promise<Driver> {
  await using stack = new AsyncDisposableStack();
  const isUserBrowser = choice.backend === "cdp";
  const url = isUserBrowser
    ? choice.url
    : stack.use(await openCloudBrowser(choice.backend, { ...deps, ...choice }, signal)).cdpUrl;

  const socket = stack.use(
    await CdpSocket.open(url, signal).catch((cause) => {
      signal.throwIfAborted();
      throw unreachable(choice, cause);
    }),
  );
  const tabs = new OwnTabs(socket, urlGuard);
  stack.defer(() => resultWithin(CLOSE_MS, tabs.closeAll()));

  const browser = await untilAborted(connectPlaywright(tabs), signal);
  const context = isUserBrowser && deps.sharesLogins
    ? browser.contexts()[0]!
    : await untilAborted(browser.newContext(CONTEXT_OPTIONS), signal);
  if (!urlGuard.isOpen) await untilAborted(guardWebSockets(context, urlGuard), signal);

  const controller = new PageController(context);
  const owned = stack.move();

  return {
    get isAlive() {
      return browser.isConnected();
    },

    async perform(command, signal) {
      // The setting applies to the whole profile, so downloads are blocked only while a command runs.
      const setDownloads = (behavior: string) =>
        isUserBrowser && socket.request("Browser.setDownloadBehavior", { behavior });

      await setDownloads("deny");
      return await controller.perform(command, signal).finally(() => setDownloads("default"));
    },

    [Symbol.asyncDispose]: () => owned.disposeAsync(),
  };
}

/** CDP cannot intercept a WebSocket, so Playwright replaces the class in each page. */
async function guardWebSockets(context: BrowserContext, urlGuard: BrowserUrlGuard): Promise<void> {
  await context.routeWebSocket(() => true, async (socket) => {
    if (await urlGuard.allows(socket.url().replace(/^ws/, "http"))) socket.connectToServer();
    else await socket.close({ code: 1008, reason: "Refused by the URL guard" });
  });
}

function unreachable({ backend }: AttachedChoice, cause: unknown): ToolError {
  if (backend !== "cdp") {
    return new ToolError("failed", `The ${backend} browser cannot be reached: ${messageOf(cause)}`);
  }

  const hint = "Start Chrome with --remote-debugging-port, and check that browser.cdp_url has that port.";
  return new ToolError("unavailable", `No browser answers at browser.cdp_url: ${messageOf(cause)} ${hint}`);
}
