/** The client of `http` and `https`. A request is sent with `fetch` when it ends, and its response arrives whole. */

import { Buffer } from "../node/buffer.ts";
import { nextTick } from "../node/tasks.ts";
import { timerGlobals } from "../node/timers.ts";
import { AbortController } from "../web/events.ts";
import { fetch, type Response } from "../web/fetch.ts";
import { btoa, joinBytes } from "../web/text_coding.ts";
import { URL } from "../web/url.ts";

import { withCode } from "./node_errors.ts";
import { exports as stream } from "./stream.ts";
import type { Callback } from "./stream_types.ts";

interface Options {
  protocol?: string;
  host?: string;
  hostname?: string;
  port?: number | string;
  path?: string;
  method?: string;
  headers?: Record<string, unknown>;
  auth?: string;
  timeout?: number;
  signal?: AbortSignal;
  socketPath?: string;
}

/** Connections are the host's business, so an agent's settings have no effect. */
class Agent {
  destroy(): void {}
}

class IncomingMessage extends stream.Readable {
  readonly httpVersion = "1.1";
  readonly complete = true;
  readonly statusCode: number;
  readonly statusMessage: string;
  readonly headers: Record<string, string | string[]>;
  readonly rawHeaders: string[];

  constructor({ status, statusText, headers }: Response, body: Uint8Array) {
    super({ read() {} });
    this.statusCode = status;
    this.statusMessage = statusText;
    this.headers = Object.fromEntries(headers);

    // The body has been decompressed already.
    if (headers.has("content-encoding")) this.headers["content-length"] = String(body.length);
    delete this.headers["content-encoding"];
    if (headers.has("set-cookie")) this.headers["set-cookie"] = headers.getSetCookie();
    this.rawHeaders = Object.entries(this.headers).flatMap(([name, values]) =>
      [values].flat().flatMap((value) => [name, value])
    );

    if (body.length > 0) this.push(new Buffer(body));
    this.push(null);
  }
}

class ClientRequest extends stream.Writable {
  readonly method: string;
  readonly #url: string;
  readonly #headers = new Map<string, unknown>();
  readonly #body: Uint8Array[] = [];
  readonly #cancel = new AbortController();
  #timer?: { close(): unknown };
  #hasResponse = false;

  constructor(url: string, { method = "GET", headers = {}, auth, timeout, signal }: Options) {
    super({ signal, autoDestroy: false });
    this.method = method.toUpperCase();
    this.#url = url;

    if (auth) this.setHeader("authorization", `Basic ${btoa(auth)}`);
    for (const [name, value] of Object.entries(headers)) this.setHeader(name, value);
    if (timeout) this.setTimeout(timeout);
  }

  setHeader(name: string, value: unknown): this {
    this.#headers.set(name.toLowerCase(), value);
    return this;
  }

  getHeader(name: string): unknown {
    return this.#headers.get(name.toLowerCase());
  }

  getHeaders(): Record<string, unknown> {
    return Object.fromEntries(this.#headers);
  }

  hasHeader(name: string): boolean {
    return this.#headers.has(name.toLowerCase());
  }

  removeHeader(name: string): void {
    this.#headers.delete(name.toLowerCase());
  }

  /** As in Node, the event does not end the request. */
  setTimeout(ms: number, callback?: () => void): this {
    this.#timer?.close();
    if (callback) this.once("timeout", callback);
    if (ms > 0) this.#timer = timerGlobals.setTimeout(() => this.emit("timeout"), ms).unref();
    return this;
  }

  abort(): void {
    this.destroy();
  }

  _write(chunk: Uint8Array, _encoding: string, done: Callback): void {
    this.#body.push(new Uint8Array(chunk));
    done();
  }

  _final(done: Callback): void {
    // The host works out the length.
    const headers = Array.from(this.#headers, ([name, value]) => [name, [value].flat().join(", ")])
      .filter(([name]) => name !== "content-length");
    const body = this.#body.length > 0 ? joinBytes(this.#body) : undefined;

    fetch(this.#url, { method: this.method, headers, body, redirect: "manual", signal: this.#cancel.signal })
      .then(async (response) => new IncomingMessage(response, await response.bytes()))
      .then((message) => nextTick(() => this.#respond(message)), (error) => this.destroy(error));
    done();
  }

  _destroy(cause: unknown, done: Callback): void {
    this.#timer?.close();
    this.#cancel.abort();
    done(cause ?? (this.#hasResponse ? null : withCode(new Error("socket hang up"), "ECONNRESET")));
  }

  #respond(message: IncomingMessage): void {
    this.#hasResponse = true;
    this.#timer?.close();
    this.emit("response", message.once("close", () => this.destroy()));
  }
}

/** The options override the parts of the URL. */
function urlOf(given: unknown, options: Options, defaultProtocol: string): string {
  if (options.socketPath) throw new TypeError("socketPath is not supported in a script, which has no sockets.");

  const base = given === undefined ? {} : new URL(String(given));
  const { protocol = defaultProtocol, hostname = "localhost", port, pathname = "/", search = "" } = Object(base);

  const name = options.hostname ?? options.host ?? hostname;
  const host = name.includes(":") && !name.startsWith("[") ? `[${name}]` : name;
  return `${options.protocol ?? protocol}//${host}:${options.port ?? port ?? ""}${options.path ?? pathname + search}`;
}

export function clientFor(protocol: string): object {
  function request(...args: unknown[]): ClientRequest {
    const url = typeof args[0] === "string" || args[0] instanceof URL ? args.shift() : undefined;
    const options: Options = args.find((arg) => typeof arg === "object") ?? {};
    const { username, password } = Object(url && new URL(String(url)));
    const auth = options.auth ?? (username ? decodeURIComponent(`${username}:${password}`) : undefined);

    const started = new ClientRequest(String(new URL(urlOf(url, options, protocol))), { ...options, auth });
    const onResponse = args.find((arg) => typeof arg === "function") as (() => void) | undefined;
    return onResponse ? started.once("response", onResponse) : started;
  }

  return { request, get: (...args: unknown[]) => request(...args).end(), Agent, globalAgent: new Agent() };
}

function validateHeaderName(name: string): void {
  if (typeof name === "string" && /^[\w!#$%&'*+.^`|~-]+$/.test(name)) return;
  throw withCode(new TypeError(`Header name must be a valid HTTP token ["${name}"]`), "ERR_INVALID_HTTP_TOKEN");
}

function validateHeaderValue(name: string, value: unknown): void {
  if (value !== undefined && /^[\t -~\x80-\xff]*$/.test(String(value))) return;
  throw withCode(new TypeError(`Invalid character in header content ["${name}"]`), "ERR_INVALID_CHAR");
}

export const exports = { ...clientFor("http:"), validateHeaderName, validateHeaderValue };
