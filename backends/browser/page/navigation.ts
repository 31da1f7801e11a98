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

/** Going back from a popup's first page closes it, and returns to its opener. */
export async function back({ tabs, signal }: ActionContext): Promise<void> {
  const tab = tabs.current;
  const { entries, currentIndex } = await (await tab.cdp).send("Page.getNavigationHistory");
  const earlier = entries[currentIndex - 1];

  // In a user's browser, a tab's history may start with one of the browser's internal pages.
  if (earlier && /^https?:/.test(earlier.url)) await tab.page.goBack({ waitUntil: "commit", signal });
  else if (tabs.all.length > 1) await tabs.close(tab);
  else throw new ToolError("not_found", "There is no earlier page to go back to.");
}

const POLL_MS = 25;
const QUIET_MS = 50;
const TRUNCATED_POLL_MS = 500;

/** The longest waits for activity that is not essential to the page. */
const FETCH_MS = 2000;
const POPUP_MS = 5000;
const LOAD_MS = 5000;

/** A page failed to load. If the guard blocked it, the host looks up the reason by the URL. */
export class LoadFailure extends ToolError {
  constructor(readonly url: string, reason: string) {
    super("failed", `${url.slice(0, 200)} could not be loaded: ${reason}.`);
  }
}

/** Tracks the navigations, requests and popups that an action starts, so that the next call sees the resulting page. */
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

    const began = (request: Request) => this.#onRequest(request);
    const ended = (request: Request) => this.#onRequestEnd(request);
    const opened = () => this.#awaitedPopups--;

    context.on("request", began).on("requestfinished", ended).on("requestfailed", ended).on("page", opened);
    tabs.onWindowOpen = () => this.#awaitedPopups++;

    this.#listening.defer(() => {
      context.off("request", began).off("requestfinished", ended).off("requestfailed", ended).off("page", opened);
    });
  }

  /** Throws a `LoadFailure` if the action led to a page that could not be loaded. */
  async settled({ signal: cancelled, timeoutMs }: Pick<ActionContext, "signal" | "timeoutMs">): Promise<void> {
    const done = new AbortController();
    const signal = AbortSignal.any([cancelled, done.signal]);
    const waits = [this.#untilQuiet(timeoutMs, signal), this.#untilTruncated(timeoutMs, signal)];
    await Promise.race(waits).finally(() => done.abort());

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

  async #untilQuiet(timeoutMs: number, signal: AbortSignal): Promise<void> {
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
      if (this.#changes > 0) await this.#untilLoaded(left(LOAD_MS), signal);
    } while (isBusy() || (seen !== this.#changes && left(FETCH_MS) > 0));
  }

  /**
   * Detects a truncated load. If a server drops the connection, the page loads forever. If a page calls
   * `window.stop()`, its request never ends.
   */
  async #untilTruncated(timeoutMs: number, signal: AbortSignal): Promise<void> {
    await sleep(Math.min(LOAD_MS, timeoutMs / 3), undefined, { signal });

    while (this.#navigations.size > 0 || !this.#failure) {
      const isAnswered = this.#navigations.values().every((request) => request.existingResponse());
      if (isAnswered && await this.#readyState() === "complete") return;

      await sleep(TRUNCATED_POLL_MS, undefined, { signal });
    }
  }

  /** The response arrives after every event that the page has raised so far. */
  async #readyState(): Promise<unknown> {
    const expression = "document.readyState";
    const evaluating = this.#tabs.all.at(-1)?.cdp.then((cdp) => cdp.send("Runtime.evaluate", { expression }));
    return await evaluating?.then(({ result }) => result.value, () => undefined);
  }

  async #untilLoaded(timeoutMs: number, signal: AbortSignal): Promise<void> {
    const { page } = this.#tabs.all.at(-1) ?? {};

    await page?.waitForLoadState("domcontentloaded", { signal }).catch(() => {});
    await page?.waitForLoadState("load", { signal, timeout: Math.max(1, timeoutMs) }).catch(() => {});
  }

  #onRequest(request: Request): void {
    if (isTopNavigation(request)) this.#navigations.add(request);
    else if (["fetch", "xhr", "document"].includes(request.resourceType())) this.#fetches.add(request);
    else return;

    this.#changes++;
  }

  #onRequestEnd(request: Request): void {
    this.#fetches.delete(request);
    if (!this.#navigations.delete(request)) return;

    // A navigation is aborted when another takes its place, or when it leads to a download or to no content.
    const reason = request.failure()?.errorText;
    if (reason === "net::ERR_ABORTED") return;

    const status = reason === "net::ERR_HTTP_RESPONSE_CODE_FAILURE" && request.existingResponse()?.status();
    const detail = status ? `the server answered ${status}, with no page` : reason;
    this.#failure = detail ? new LoadFailure(request.url(), detail) : undefined;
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
