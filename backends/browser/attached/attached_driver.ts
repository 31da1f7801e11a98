import type { BrowserContext } from "playwright-core";
import { untilAborted } from "../../../runtime/lib/async.ts";
import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";
import type { BrowserChoice } from "../choose_browser.ts";
import { openCloudBrowser } from "../cloud/mod.ts";
import type { CloudDeps } from "../cloud/rent_browser.ts";
import { connectPlaywright, CONTEXT_OPTIONS } from "../connect_playwright.ts";
import type { Driver } from "../driver.ts";
import { PageController } from "../page/page_controller.ts";
import { resultWithin } from "../result_within.ts";
import type { BrowserUrlGuard } from "../url_guard.ts";
import { CdpSocket } from "./cdp_socket.ts";
import { OwnTabs } from "./own_tabs.ts";

const CLOSE_MS = 5000;

type AttachedChoice = Exclude<BrowserChoice, { program: string }>;

/**
 * A browser that someone else runs. In the user's own, a scope gets tabs in their profile, and so has their logins. In
 * a rented one it gets a context.
 */
export async function openAttachedDriver(
  choice: AttachedChoice,
  deps: Omit<CloudDeps, "useGateway">,
  urlGuard: BrowserUrlGuard,
  signal: AbortSignal,
): Promise<Driver> {
  await using stack = new AsyncDisposableStack();
  const isUsers = choice.backend === "cdp";
  const url = isUsers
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
  const context = isUsers ? browser.contexts()[0]! : await untilAborted(browser.newContext(CONTEXT_OPTIONS), signal);
  if (!urlGuard.isOpen) await untilAborted(guardWebSockets(context, urlGuard), signal);

  const controller = new PageController(context);
  const owned = stack.move();

  return {
    get isAlive() {
      return browser.isConnected();
    },

    async perform(command, signal) {
      // The setting is for the whole profile, so the user is kept from downloading no longer than need be.
      const setDownloads = (behavior: string) => isUsers && socket.ask("Browser.setDownloadBehavior", { behavior });

      await setDownloads("deny");
      return await controller.perform(command, signal).finally(() => setDownloads("default"));
    },

    [Symbol.asyncDispose]: () => owned.disposeAsync(),
  };
}

/** CDP cannot hold back a WebSocket, so Playwright replaces the class in each page. */
async function guardWebSockets(context: BrowserContext, urlGuard: BrowserUrlGuard): Promise<void> {
  await context.routeWebSocket(() => true, async (socket) => {
    if (await urlGuard.admits(socket.url().replace(/^ws/, "http"))) socket.connectToServer();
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
