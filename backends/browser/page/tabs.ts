import type { BrowserContext, CDPSession, Page } from "playwright-core";
import { settlesWithin } from "../../../runtime/lib/async.ts";
import type { ToolError } from "../../../runtime/lib/errors.ts";
import { noPageError } from "./errors.ts";

const MAX_TABS = 10;

export interface Tab {
  id: number;
  page: Page;
  cdp: Promise<CDPSession>;
}

/** A context's open tabs. Tools act on the newest, so they follow a popup, and return to its opener when it closes. */
export class Tabs {
  /** Called when a page requests a new window, which is well before the tab exists. */
  onWindowOpen?: () => void;

  readonly #context: BrowserContext;
  #open: Tab[] = [];
  #count = 0;
  #noTabsError?: ToolError;

  constructor(context: BrowserContext) {
    this.#context = context;
    for (const page of context.pages()) this.#add(page);
    context.on("page", (page) => this.#add(page));
  }

  get all(): readonly Tab[] {
    return this.#open;
  }

  get current(): Tab {
    const tab = this.#open.at(-1);

    // Playwright MCP opens a blank tab whenever there is none.
    if (!tab || (this.#noTabsError && tab.page.url() === "about:blank")) throw this.#noTabsError ?? noPageError();
    return tab;
  }

  async currentOrNew(): Promise<Tab> {
    if (this.#open.length === 0) await this.#context.newPage();
    this.#noTabsError = undefined;

    await this.current.cdp;
    return this.current;
  }

  async close(tab: Tab, why?: string): Promise<void> {
    this.#remove(tab, why);
    await settlesWithin(tab.page.close(), 3000);
  }

  /** Stops all loading, and closes the tabs whose scripts never yield. Returns whether it closed any. */
  async closeStuck(timeoutMs: number): Promise<boolean> {
    const stuck = await Promise.all(this.#open.map(async (tab) => {
      const ping = tab.cdp.then(async (cdp) => {
        // A page does not respond while a navigation is waiting for its server.
        await cdp.send("Page.stopLoading").catch(() => {});
        await cdp.send("Runtime.evaluate", { expression: "0" });
      });
      if (await settlesWithin(ping, timeoutMs)) return false;

      await this.close(tab, "The page stopped responding, and was closed.");
      return true;
    }));
    return stuck.includes(true);
  }

  #add(page: Page): void {
    const tab = { id: ++this.#count, page, cdp: this.#attach(page) };
    tab.cdp.catch(() => {});
    this.#open.push(tab);

    page.on("close", () => this.#remove(tab, "The page was closed."));
    page.on("crash", () => this.close(tab, "The page crashed."));

    // A listener is what keeps the system's file dialog from opening.
    page.on("filechooser", () => {});
    if (this.#open.length > MAX_TABS) this.close(this.#open[1]!);
  }

  async #attach(page: Page): Promise<CDPSession> {
    const cdp = await this.#context.newCDPSession(page);
    cdp.on("Page.windowOpen", () => this.onWindowOpen?.());
    cdp.send("Page.enable").catch(() => {});
    return cdp;
  }

  #remove(tab: Tab, why?: string): void {
    if (!this.#open.includes(tab)) return;

    this.#open = this.#open.filter((other) => other !== tab);
    if (this.#open.length === 0) this.#noTabsError = noPageError(why);
  }
}
