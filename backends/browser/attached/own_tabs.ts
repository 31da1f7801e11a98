import type { ConnectOverCDPTransport } from "playwright-core";
import type { BrowserUrlGuard } from "../url_guard.ts";
import type { CdpMessage, CdpSocket } from "./cdp_socket.ts";

interface Attachment {
  sessionId: string;
  targetInfo: { targetId: string; type: string; url: string; openerId?: string; browserContextId?: string };
}

/**
 * A transport that shows Playwright only the tabs opened through this connection, and their popups. Playwright would
 * otherwise take over the user's tabs too, and answer their dialogs. Each of our tabs is guarded before it runs.
 */
export class OwnTabs implements ConnectOverCDPTransport {
  onmessage?: (message: object) => void;
  onclose?: () => void;

  readonly #socket: CdpSocket;
  readonly #filter: RequestFilter;
  readonly #tabs = new Set<string>();
  readonly #contexts = new Set<string>();
  readonly #sessions = new Set<string>();

  /**
   * A new tab's event arrives before the response that shows it to be ours, so such events wait for those responses.
   */
  readonly #creating = new Set<number | undefined>();
  readonly #undecided: CdpMessage[] = [];

  constructor(socket: CdpSocket, urlGuard: BrowserUrlGuard) {
    this.#socket = socket;
    this.#filter = new RequestFilter(socket, urlGuard);
    socket.onMessage = (message) => this.#receive(message);
    socket.closed.then(() => this.onclose?.());
  }

  send(message: CdpMessage): void {
    const { id, method, params } = message;

    // Without a context id, this command would redirect the user's own downloads.
    if (method === "Browser.setDownloadBehavior" && !params?.browserContextId) {
      return void setImmediate(() => this.onmessage?.({ id, result: {} }));
    }
    if (method === "Target.createTarget" || method === "Target.createBrowserContext") this.#creating.add(id);
    this.#socket.send(message);
  }

  close(): void {
    this.#socket[Symbol.asyncDispose]();
  }

  async closeAll(): Promise<void> {
    await Promise.all([
      ...Array.from(this.#tabs, (targetId) => this.#socket.request("Target.closeTarget", { targetId })),
      ...Array.from(
        this.#contexts,
        (id) => this.#socket.request("Target.disposeBrowserContext", { browserContextId: id }),
      ),
    ]);
  }

  #receive(message: CdpMessage): void {
    const { id, method, sessionId, params = {}, result = {} } = message;

    if (id !== undefined && this.#creating.delete(id)) {
      if (typeof result.targetId === "string") this.#tabs.add(result.targetId);
      if (typeof result.browserContextId === "string") this.#contexts.add(result.browserContextId);
      for (const waiting of this.#undecided.splice(0)) this.#receive(waiting);
    }

    if (method === "Fetch.requestPaused") return void this.#filter.check(message);
    if (method === "Page.downloadWillBegin") this.#socket.request("Browser.cancelDownload", { guid: params.guid });
    if (method === "Target.detachedFromTarget") this.#sessions.delete(String(params.sessionId));
    if (method !== "Target.attachedToTarget") return this.onmessage?.(message);

    const attachment = params as unknown as Attachment;
    if (sessionId === undefined) return this.#onTargetAttached(attachment, message);

    // A frame or a worker of one of our tabs.
    if (this.#sessions.has(sessionId)) this.#guard(attachment);
    this.onmessage?.(message);
  }

  #onTargetAttached(attachment: Attachment, message: CdpMessage): void {
    const { sessionId, targetInfo: { targetId, type, url, openerId = "", browserContextId = "" } } = attachment;
    const isInOurContext = this.#contexts.has(browserContextId);

    if (type === "browser") return this.onmessage?.(message);
    if (type === "page" && (isInOurContext || this.#tabs.has(targetId) || this.#tabs.has(openerId))) {
      this.#tabs.add(targetId);
      this.#guard(attachment);
      return this.onmessage?.(message);
    }
    if (type === "page" && this.#creating.size > 0) return void this.#undecided.push(message);

    // These workers belong to a site, not a tab. In the user's profile, only those that our tabs may have started
    // count.
    const isOurWorker = /^(service|shared)_worker$/.test(type) && (isInOurContext || this.#filter.hasVisited(url));
    if (isOurWorker) this.#filter.watch(sessionId);

    this.#socket.request("Runtime.runIfWaitingForDebugger", {}, sessionId).then(() => {
      if (!isOurWorker) this.#socket.request("Target.detachFromTarget", { sessionId });
    });
  }

  #guard({ sessionId }: Attachment): void {
    this.#sessions.add(sessionId);
    this.#filter.watch(sessionId);
  }
}

/** The browser's PDF viewer and the user's extensions load their own parts. */
const BUILT_IN = /^(chrome-extension:|chrome:\/\/resources\/)/;

interface PausedRequest {
  requestId: string;
  resourceType: string;
  request: { url: string };
}

/** Pauses each request of a tab, frame or worker until the guard allows it. Unlike `route`, it sees redirects. */
class RequestFilter {
  readonly #socket: CdpSocket;
  readonly #urlGuard: BrowserUrlGuard;
  readonly #visited = new Set<string | undefined>();

  constructor(socket: CdpSocket, urlGuard: BrowserUrlGuard) {
    this.#socket = socket;
    this.#urlGuard = urlGuard;
  }

  watch(sessionId: string): void {
    if (!this.#urlGuard.isOpen) this.#socket.request("Fetch.enable", { patterns: [{ urlPattern: "*" }] }, sessionId);
  }

  /** Whether a tab or a frame has loaded a page of this URL's origin. */
  hasVisited(url: string): boolean {
    return this.#visited.has(URL.parse(url)?.origin);
  }

  async check({ params, sessionId }: CdpMessage): Promise<void> {
    const { requestId, resourceType, request: { url } } = params as unknown as PausedRequest;

    if (BUILT_IN.test(url) || await this.#urlGuard.allows(url)) {
      if (resourceType === "Document") this.#visited.add(URL.parse(url)?.origin);
      this.#socket.request("Fetch.continueRequest", { requestId }, sessionId);
    } else {
      this.#socket.request("Fetch.failRequest", { requestId, errorReason: "AccessDenied" }, sessionId);
    }
  }
}
