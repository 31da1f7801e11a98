// @ts-check

/** HTTP requests to one server. They use `node:http`, because Node's `fetch` waits only 300 s for a response. */

import { Buffer } from "node:buffer";
import http from "node:http";
import https from "node:https";
import { Readable } from "node:stream";
import { hasStatus, messageOf, TalariaError } from "./errors.js";
import { parseJson } from "./json.js";
import { onAbort, pause } from "./signals.js";

/** The server reads no larger JSON body. */
export const MAX_JSON_BYTES = 64 * 1024 * 1024;

const MAX_BACKOFF_MS = 1000;

/**
 * @typedef {object} RequestOptions
 * @property {string | Uint8Array | AsyncIterable<Uint8Array | string>} [body]
 * @property {Record<string, string>} [headers]
 * @property {AbortSignal} [signal]
 *
 * @typedef {object} Server
 * @property {string} url
 * @property {string} token
 * @property {() => Promise<void>} [ensureRunning] Starts the server again if it has died, which changes `url`.
 */

export class Connection {
  #server;
  #headers;
  #transport;
  #agent;
  #closing = new AbortController();
  /** @type {Set<(reason: unknown) => void>} */
  #aborters = new Set();
  /** Until the server has been reached once, a refused connection more likely means a wrong URL than a restart. */
  #wasReached;

  /**
   * @param {Server} server
   * @param {{ headers?: Record<string, string>, reconnectSeconds?: number }} options
   */
  constructor(server, { headers, reconnectSeconds = 60 }) {
    this.#server = server;
    this.#headers = { ...headers, authorization: `Bearer ${server.token}` };
    this.reconnectSeconds = reconnectSeconds;
    this.#transport = server.url.startsWith("https:") ? https : http;
    this.#agent = new this.#transport.Agent({ keepAlive: true });
    this.#wasReached = server.ensureRunning !== undefined;
  }

  /**
   * Calls `listener` with the error that ends all work when the client is closed. Returns the function that stops that.
   * @param {(reason: unknown) => void} listener
   */
  onClose(listener) {
    this.#closing.signal.throwIfAborted();
    this.#aborters.add(listener);
    return () => void this.#aborters.delete(listener);
  }

  close() {
    this.#closing.abort(new TalariaError("closed", "The client has been closed."));
    for (const abort of [...this.#aborters]) abort(this.#closing.signal.reason);
    this.#agent.destroy();
  }

  /**
   * Makes one attempt, with JSON text as the body, and parses the response.
   * @param {string} method
   * @param {string} path
   * @param {RequestOptions & { body?: string }} [options]
   */
  async json(method, path, { body, headers, signal } = {}) {
    if (body !== undefined && Buffer.byteLength(body) > MAX_JSON_BYTES) {
      throw new TalariaError("limit_exceeded", "The request is larger than 64 MiB. Upload the data to a workspace.");
    }

    const options = { body, signal, headers: { "content-type": "application/json", ...headers } };
    return await this.read(await this.open(method, path, options), signal);
  }

  /**
   * @param {string} path
   * @param {AbortSignal} [signal]
   */
  get(path, signal) {
    return this.retrying(() => this.json("GET", path, { signal }), signal);
  }

  /**
   * @param {string} path
   * @param {AbortSignal} [signal]
   */
  async delete(path, signal) {
    // A repeat finds nothing if the first attempt got through.
    await this.retrying(
      (isRepeat) =>
        this.json("DELETE", path, { signal })
          .catch((error) => (isRepeat && hasStatus(error, 404)) || Promise.reject(error)),
      signal,
    );
  }

  /**
   * Repeats a request that is safe to repeat, until the server takes it or has been away for too long.
   * @template T
   * @param {(isRepeat: boolean) => Promise<T>} attempt
   * @param {AbortSignal} [signal]
   * @returns {Promise<T>}
   */
  async retrying(attempt, signal) {
    for (let failures = 0, giveUpAt = 0;; failures++) {
      try {
        return await attempt(failures > 0);
      } catch (error) {
        if (failures === 0) giveUpAt = Date.now() + this.reconnectSeconds * 1000;
        if (!this.isTransient(error) || Date.now() >= giveUpAt) throw error;

        const backoff = failures === 0 ? 0 : Math.min(25 * 2 ** failures, MAX_BACKOFF_MS);
        const wait = new AbortController();
        const stops = [this.onClose(() => wait.abort()), onAbort(signal, () => wait.abort())];
        await pause(Math.min(Math.max(backoff, (error.retryAfter ?? 0) * 1000), giveUpAt - Date.now()), wait.signal);
        for (const stop of stops) stop();
      }
    }
  }

  /**
   * @param {unknown} error
   * @returns {error is TalariaError}
   */
  isTransient(error) {
    if (!(error instanceof TalariaError)) return false;
    if (error.code === "connection_failed") return this.#wasReached;
    return error.retryAfter !== undefined || hasStatus(error, 429, 502, 503, 504);
  }

  /**
   * Makes one attempt, and returns the response unread. Throws unless its status is 2xx.
   * @param {string} method
   * @param {string} path
   * @param {RequestOptions} [options]
   */
  async open(method, path, options = {}) {
    this.#closing.signal.throwIfAborted();
    await this.#server.ensureRunning?.();

    const response = await this.#send(method, path, options);
    const { statusCode: status = 0, headers } = response;
    this.#wasReached = true;
    if (status >= 200 && status < 300) return response;

    const { error } = await this.read(response, options.signal).catch(() => undefined) ?? {};
    const message = error?.message ?? `${this.#server.url} answered ${method} ${path} with the status ${status}.`;
    const retryAfter = Number(headers["retry-after"]) || undefined;
    throw new TalariaError(error?.code ?? "http_error", message, { status, retryAfter });
  }

  /**
   * Parses a response's JSON.
   * @param {http.IncomingMessage} response
   * @param {AbortSignal} [signal]
   */
  async read(response, signal) {
    /** @type {Buffer[]} */
    const chunks = [];
    await new Promise((resolve, reject) => {
      response.on("data", (chunk) => chunks.push(chunk)).on("end", resolve).on("error", reject);
      response.on("close", () => response.complete || reject(new Error("the response was cut short")));
    }).catch((cause) => Promise.reject(this.failure(cause, signal)));

    try {
      return chunks.length === 0 ? undefined : parseJson(Buffer.concat(chunks).toString());
    } catch (cause) {
      const message = `${this.#server.url} did not answer with JSON. Check that it is a Talaria server.`;
      throw new TalariaError("http_error", message, { cause });
    }
  }

  /**
   * The error to report when a connection breaks.
   * @param {unknown} cause
   * @param {AbortSignal} [signal]
   * @returns {unknown}
   */
  failure(cause, signal) {
    if (signal?.aborted) return signal.reason;
    if (this.#closing.signal.aborted) return this.#closing.signal.reason;

    const message = `The connection to ${this.#server.url} failed: ${
      messageOf(cause)
    }. Check that the server is running.`;
    return new TalariaError("connection_failed", message, { cause });
  }

  /**
   * @param {string} method
   * @param {string} path
   * @param {RequestOptions} options
   * @returns {Promise<http.IncomingMessage>}
   */
  #send(method, path, { body, headers, signal }) {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      this.#closing.signal.throwIfAborted();

      const options = { method, agent: this.#agent, headers: { ...this.#headers, ...headers } };
      const request = this.#transport.request(this.#server.url + path, options);
      /** @type {http.IncomingMessage | undefined} */
      let response;
      /** @type {Readable | undefined} */
      let source;

      /** @param {unknown} reason */
      const abort = (reason) => {
        reject(reason);
        response?.destroy(new Error("the request was aborted"));
        request.destroy();
        release();
      };
      const stops = [this.onClose(abort), onAbort(signal, () => abort(signal?.reason))];
      const release = () => {
        for (const stop of stops) stop();
        source?.destroy();
      };

      request.on("error", (cause) => {
        this.#wasReached ||= ["ECONNRESET", "EPIPE"].includes(Object(cause).code);
        reject(this.failure(cause, signal));
        release();
      });
      request.on("response", (received) => {
        // Whoever reads the response gets its errors. One that nobody reads yet must not end the process.
        response = received.on("error", () => {}).on("close", () => {
          // The server may refuse an upload before it has all been sent.
          if (!request.writableEnded) request.destroy();
          release();
        });
        resolve(response);
      });

      if (body === undefined || typeof body === "string" || body instanceof Uint8Array) request.end(body);
      else (source = Readable.from(body, { objectMode: false })).on("error", abort).pipe(request);
    });
  }
}
