import type { BrowserUrlGuard } from "../url_guard.ts";
import type { CdpMessage, CdpSocket } from "./cdp_socket.ts";

/** The browser's PDF viewer and the user's extensions load their own parts. */
const BUILT_IN = /^(chrome-extension:|chrome:\/\/resources\/)/;

interface PausedRequest {
  requestId: string;
  resourceType: string;
  request: { url: string };
}

/** Holds each request of a tab, frame or worker until the guard has passed it. Unlike `route`, it sees redirects. */
export class RequestFilter {
  readonly #socket: CdpSocket;
  readonly #gatekeeper: BrowserUrlGuard;
  readonly #visited = new Set<string | undefined>();

  constructor(socket: CdpSocket, gatekeeper: BrowserUrlGuard) {
    this.#socket = socket;
    this.#gatekeeper = gatekeeper;
  }

  watch(sessionId: string): void {
    if (!this.#gatekeeper.isOpen) this.#socket.ask("Fetch.enable", { patterns: [{ urlPattern: "*" }] }, sessionId);
  }

  /** Whether a tab or a frame has loaded a page of this URL's origin. */
  hasVisited(url: string): boolean {
    return this.#visited.has(URL.parse(url)?.origin);
  }

  async judge({ params, sessionId }: CdpMessage): Promise<void> {
    const { requestId, resourceType, request: { url } } = params as unknown as PausedRequest;

    if (BUILT_IN.test(url) || await this.#gatekeeper.admits(url)) {
      if (resourceType === "Document") this.#visited.add(URL.parse(url)?.origin);
      this.#socket.ask("Fetch.continueRequest", { requestId }, sessionId);
    } else {
      this.#socket.ask("Fetch.failRequest", { requestId, errorReason: "AccessDenied" }, sessionId);
    }
  }
}
