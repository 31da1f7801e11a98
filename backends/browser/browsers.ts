import { fetchExtra } from "../../runtime/extras/mod.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import type { Notify } from "../../runtime/lib/notice.ts";
import type { Reaper } from "../../runtime/process/reaper.ts";
import type { UrlGuard } from "../http/url_guard.ts";
import type { BrowserChoice, ChoiceDeps } from "./choose_browser.ts";
import type { Driver } from "./driver.ts";
import { SharedChromium } from "./local/shared_chromium.ts";
import { BrowserSession } from "./session.ts";
import type { BrowserUrlGuard } from "./url_guard.ts";

export interface BrowserDeps extends ChoiceDeps {
  guard: UrlGuard;
  reaper: Reaper;
  notify: Notify;
}

/** A runtime's browser sessions, and the local Chromium that they share, if there is one. */
export class Browsers implements AsyncDisposable {
  readonly #deps: BrowserDeps;
  readonly #choose: () => BrowserChoice | { unavailable: string };
  readonly #sessions = new Set<BrowserSession>();
  #chromium?: SharedChromium;

  constructor(deps: BrowserDeps, choose: () => BrowserChoice | { unavailable: string }) {
    this.#deps = deps;
    this.#choose = choose;
  }

  /** `sharesLogins` lets the session use the profile of the user's own browser, if that is the backend. */
  newSession({ sharesLogins }: { sharesLogins: boolean }): BrowserSession {
    const session: BrowserSession = new BrowserSession({
      ...this.#deps,
      fetchPackages: (signal) => this.#fetchPackages(signal),
      openDriver: (urlGuard, signal) => this.#openDriver(urlGuard, sharesLogins, signal),
      onClosed: () => this.#sessions.delete(session),
    });

    this.#sessions.add(session);
    return session;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(Array.from(this.#sessions, (session) => session[Symbol.asyncDispose]()));
    await this.#chromium?.[Symbol.asyncDispose]();
  }

  async #fetchPackages(signal: AbortSignal): Promise<void> {
    const choice = this.#choose();
    if ("unavailable" in choice) return;

    await fetchExtra(choice.backend === "playwright-mcp" ? "playwright-mcp" : "browser", this.#deps.notify, signal);
  }

  async #openDriver(urlGuard: BrowserUrlGuard, sharesLogins: boolean, signal: AbortSignal): Promise<Driver> {
    const choice = this.#choose();
    if ("unavailable" in choice) throw new ToolError("unavailable", choice.unavailable);

    switch (choice.backend) {
      case "chromium-local":
        this.#chromium ??= new SharedChromium({ ...this.#deps, ...choice });
        return await this.#chromium.openDriver(urlGuard, signal);

      case "playwright-mcp": {
        const { openMcpDriver } = await import("./mcp/mcp_driver.ts");
        return await openMcpDriver({ ...this.#deps, ...choice }, urlGuard, signal);
      }
      default: {
        const { openAttachedDriver } = await import("./attached/attached_driver.ts");
        return await openAttachedDriver(choice, { ...this.#deps, sharesLogins }, urlGuard, signal);
      }
    }
  }
}
