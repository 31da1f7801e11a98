import { setTimeout as sleep } from "node:timers/promises";
import type { BrowserContext, Request } from "playwright-core";
import { ToolError } from "../../../runtime/lib/errors.ts";
import type { ActionContext } from "./action_context.ts";
import { playwrightReason } from "./errors.ts";
import type { Tab, Tabs } from "./tabs.ts";

export async function navigate(
  { tabs, signal }: ActionContext,
  { url }: { url: string },
): Promise<{ status?: number }> {
  const { page } = await tabs.currentOrNew();

  try {
    const response = await page.goto(url, { waitUntil: "commit", signal });
    return { status: response?.status() };
  } catch (error) {
    if (/ERR_ABORTED/.test(playwrightReason(error))) throw new ToolError("failed", "That URL gave no page to show.");
    if (!/Download is starting/.test(playwrightReason(error))) throw error;
    throw new ToolError(
      "failed",
      "That URL is a download, and the browser saves none. Use web_extract or http_request.",
    );
  }
}

/** From a popup's first page, the way back is to its opener. */
export async function back({ tabs, signal }: ActionContext): Promise<void> {
  const tab = tabs.current;
  const { entries, currentIndex } = await (await tab.cdp).send("Page.getNavigationHistory");
  const earlier = entries[currentIndex - 1];

  // A user's browser may begin a tab at one of its own pages.
  if (earlier && /^https?:/.test(earlier.url)) await tab.page.goBack({ waitUntil: "commit", signal });
  else if (tabs.all.length > 1) await tabs.close(tab);
  else throw new ToolError("not_found", "There is no earlier page to go back to.");
}

const POLL_MS = 25;
const QUIET_MS = 50;
const CUT_SHORT_POLL_MS = 500;

/** The longest waits for what a page can do without. */
const FETCH_MS = 2000;
const POPUP_MS = 5000;
const LOAD_MS = 5000;

/** A page that could not be loaded. If that was the guard's doing, the host knows the reason by the URL. */
export class LoadFailure extends ToolError {
  constructor(readonly url: string, reason: string) {
    super("failed", `${url.slice(0, 200)} could not be loaded: ${reason}.`);
  }
}

/** Watches what an action sets off, so that the next call finds the page that the action led to. */
export class NavigationWatcher implements Disposable {
  readonly #tabs: Tabs;
  readonly #before: Tab[];
  readonly #listening = new DisposableStack();
  readonly #navigations = new Set<Request>();
  readonly #fetches = new Set<Request>();
  #awaitedPopups = 0;
  #changes = 0;
  #failure?: LoadFailure;

  constructor(context: BrowserContext, tabs: Tabs) {
    this.#tabs = tabs;
    this.#before = [...tabs.all];

    const began = (request: Request) => this.#began(request);
    const ended = (request: Request) => this.#ended(request);
    const opened = () => this.#awaitedPopups--;

    context.on("request", began).on("requestfinished", ended).on("requestfailed", ended).on("page", opened);
    tabs.onWindowOpen = () => this.#awaitedPopups++;

    this.#listening.defer(() => {
      context.off("request", began).off("requestfinished", ended).off("requestfailed", ended).off("page", opened);
    });
  }

  /** Throws a `LoadFailure` if the action led to a page that could not be loaded. */
  async settled({ signal: cancelled, timeoutMs }: Pick<ActionContext, "signal" | "timeoutMs">): Promise<void> {
    const over = new AbortController();
    const signal = AbortSignal.any([cancelled, over.signal]);
    await Promise.race([this.#quiet(timeoutMs, signal), this.#cutShort(timeoutMs, signal)]).finally(() => over.abort());

    if (!this.#failure) return;

    // A popup that shows only an error is of no use, and would hide its opener.
    const newest = this.#tabs.all.at(-1);
    const isNew = newest && this.#tabs.all.length > 1 && !this.#before.includes(newest);
    if (isNew && !/^https?:/.test(newest.page.url())) await this.#tabs.close(newest);
    throw this.#failure;
  }

  [Symbol.dispose](): void {
    this.#listening.dispose();
  }

  async #quiet(timeoutMs: number, signal: AbortSignal): Promise<void> {
    const start = performance.now();
    const left = (limitMs: number) => start + Math.min(limitMs, timeoutMs / 3) - performance.now();

    const isBusy = () =>
      this.#navigations.size > 0 || (this.#awaitedPopups > 0 && left(POPUP_MS) > 0) ||
      (this.#fetches.size > 0 && left(FETCH_MS) > 0);

    let seen: number;
    do {
      seen = this.#changes;
      await sleep(QUIET_MS, undefined, { signal });
      await this.#readyState();

      while (isBusy()) await sleep(POLL_MS, undefined, { signal });
      if (this.#changes > 0) await this.#loaded(left(LOAD_MS), signal);
    } while (isBusy() || (seen !== this.#changes && left(FETCH_MS) > 0));
  }

  /** A page whose server breaks off is loading for ever, and one that calls `window.stop()` never ends its request. */
  async #cutShort(timeoutMs: number, signal: AbortSignal): Promise<void> {
    await sleep(Math.min(LOAD_MS, timeoutMs / 3), undefined, { signal });

    while (this.#navigations.size > 0 || !this.#failure) {
      const isAnswered = this.#navigations.values().every((request) => request.existingResponse());
      if (isAnswered && await this.#readyState() === "complete") return;

      await sleep(CUT_SHORT_POLL_MS, undefined, { signal });
    }
  }

  /** The answer comes after every event that the page has raised so far. */
  async #readyState(): Promise<unknown> {
    const expression = "document.readyState";
    const asking = this.#tabs.all.at(-1)?.cdp.then((cdp) => cdp.send("Runtime.evaluate", { expression }));
    return await asking?.then(({ result }) => result.value, () => undefined);
  }

  async #loaded(timeoutMs: number, signal: AbortSignal): Promise<void> {
    const { page } = this.#tabs.all.at(-1) ?? {};

    await page?.waitForLoadState("domcontentloaded", { signal }).catch(() => {});
    await page?.waitForLoadState("load", { signal, timeout: Math.max(1, timeoutMs) }).catch(() => {});
  }

  #began(request: Request): void {
    if (isTopNavigation(request)) this.#navigations.add(request);
    else if (["fetch", "xhr", "document"].includes(request.resourceType())) this.#fetches.add(request);
    else return;

    this.#changes++;
  }

  #ended(request: Request): void {
    this.#fetches.delete(request);
    if (!this.#navigations.delete(request)) return;

    // A navigation is aborted when another takes its place, or when it leads to a download or to no content.
    const reason = request.failure()?.errorText;
    if (reason === "net::ERR_ABORTED") return;

    const status = reason === "net::ERR_HTTP_RESPONSE_CODE_FAILURE" && request.existingResponse()?.status();
    const said = status ? `the server answered ${status}, with no page` : reason;
    this.#failure = said ? new LoadFailure(request.url(), said) : undefined;
  }
}

function isTopNavigation(request: Request): boolean {
  try {
    return request.isNavigationRequest() && request.frame().parentFrame() === null;
  } catch {
    // A popup's first request has no frame yet.
    return true;
  }
}
