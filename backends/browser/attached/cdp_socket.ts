import { z } from "zod";
import { untilAborted } from "../../../runtime/lib/async.ts";
import { MIB } from "../../../runtime/lib/limits.ts";
import { innermostMessage, sentence } from "../../http/failure_text.ts";
import { readCapped } from "../../http/message.ts";
import { resultWithin } from "../result_within.ts";

/** Playwright counts from 1, and will not get this far. */
const FIRST_OWN_ID = 2 ** 30;
const CLOSE_MS = 1000;

const version = z.object({ webSocketDebuggerUrl: z.url() });

export interface CdpMessage {
  id?: number;
  method?: string;
  sessionId?: string;
  params?: Record<string, unknown>;
  result?: Record<string, unknown>;
}

/** A connection to a browser's debugging address, which carries Playwright's messages and some of our own. */
export class CdpSocket implements AsyncDisposable {
  /** Gets all but the answers to `ask`. */
  onMessage?: (message: CdpMessage) => void;
  readonly closed: Promise<unknown>;

  readonly #socket: WebSocket;
  readonly #asked = new Map<number, (result: CdpMessage["result"]) => void>();
  #nextId = FIRST_OWN_ID;

  private constructor(socket: WebSocket) {
    this.#socket = socket;

    // Playwright counts on what one message sets off being done before the next comes.
    socket.onmessage = ({ data }) => setImmediate(() => this.#receive(data));
    this.closed = new Promise((resolve) => socket.onclose = () => setImmediate(resolve)).then(() => {
      for (const answer of this.#asked.values()) answer(undefined);
    });
  }

  /** Takes the socket's address, or the HTTP one that tells it. Its errors quote neither, as they may hold a key. */
  static async open(address: string, signal: AbortSignal): Promise<CdpSocket> {
    let socket: WebSocket | undefined;

    try {
      const connecting = socket = new WebSocket(await socketUrl(address, signal));
      const opened = new Promise((resolve, reject) => {
        connecting.onopen = resolve;
        connecting.onerror = reject;
      });

      await untilAborted(opened, signal);
      return new CdpSocket(socket);
    } catch (error) {
      socket?.close();
      throw new Error(sentence(innermostMessage(error).replace(/\b(http|ws)s?:\/\/[^\s)']+/g, "its address")));
    }
  }

  send(message: CdpMessage): void {
    if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }

  /** Gives `undefined` for a failure. */
  ask(method: string, params: CdpMessage["params"] = {}, sessionId?: string): Promise<CdpMessage["result"]> {
    if (this.#socket.readyState !== WebSocket.OPEN) return Promise.resolve(undefined);

    const id = this.#nextId++;
    this.send({ id, method, params, sessionId });
    return new Promise((resolve) => this.#asked.set(id, resolve));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#socket.close();
    await resultWithin(CLOSE_MS, this.closed);
  }

  #receive(data: string): void {
    try {
      const message: CdpMessage = JSON.parse(data);
      const { id = 0 } = message;
      if (id < FIRST_OWN_ID) return this.onMessage?.(message);

      this.#asked.get(id)?.(message.result);
      this.#asked.delete(id);
    } catch {
      // What does not speak the protocol is no browser, and must not take the host down.
      this.#socket.close();
    }
  }
}

async function socketUrl(address: string, signal: AbortSignal): Promise<string> {
  const url = new URL(address.includes("://") ? address : `http://${address}`);
  if (url.protocol.startsWith("ws") && (url.pathname !== "/" || url.search || url.protocol === "wss:")) return url.href;

  const asking = new URL(url.href.replace(/^ws/, "http"));
  asking.pathname = asking.pathname.replace(/(\/json\/version)?\/?$/, "/json/version");

  const { status, body } = await fetch(asking, { signal });
  const text = new TextDecoder().decode(await readCapped(body, MIB));

  try {
    return version.parse(JSON.parse(text)).webSocketDebuggerUrl;
  } catch {
    // Some browsers have a socket at the root, and serve nothing else.
    if (url.protocol === "ws:") return url.href;
    throw new Error(`It answered ${status}, and not as a browser does`);
  }
}
