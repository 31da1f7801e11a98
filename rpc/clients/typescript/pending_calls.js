// @ts-check

import { Buffer } from "node:buffer";
import { MAX_JSON_BYTES } from "./connection.js";
import { errorResult, unknownOutcome } from "./tools.js";

/** @import { ToolCall } from "./types/runs.d.ts" */

/** How long a result waits for those of other calls that are running, so that they share a request. */
const LINGER_MS = 2;

/** Leaves room for the rest of the request. */
const MAX_BATCH_BYTES = MAX_JSON_BYTES - 1024;

/**
 * @typedef {object} Call
 * @property {string} id
 * @property {"running" | "ready" | "sending" | "unsure"} state `unsure` if the server may not have taken the result.
 * @property {number} since When the call was first listed or, if it is `unsure`, when it became that.
 * @property {AbortController} controller
 * @property {string} result Its JSON, which is kept until the server has it.
 * @property {number} failures How many requests with its result have failed.
 * @property {boolean} [isSentAlone]
 *
 * @typedef {{ at: number, result?: string }} Closed
 */

/**
 * The calls that a run has made to the caller's tools. Each is made once, however often the server lists it.
 *
 * Responses can overtake each other, so a list says nothing about what happened after its request was sent. Times here
 * are therefore ticks of a counter, and each list comes with the time of its request.
 */
export class PendingCalls {
  /** @type {Map<string, Call>} */
  #calls = new Map();
  /** When each other call was answered or dropped, and its result if that is unsent. @type {Map<string, Closed>} */
  #closed = new Map();
  /** @type {Set<Call>} */
  #ready = new Set();
  #running = 0;
  #clock = 0;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #linger;
  #onReady;

  /** @param {() => void} onReady Called when there are results to send. */
  constructor(onReady) {
    this.#onReady = onReady;
  }

  get isEmpty() {
    return this.#calls.size === 0;
  }

  get isRunning() {
    return this.#running > 0;
  }

  now() {
    return ++this.#clock;
  }

  /** @param {string} id */
  hasSeen(id) {
    return this.#calls.has(id) || this.#closed.has(id);
  }

  /**
   * Takes the server's whole list. Starts the new calls, and aborts those that the script no longer waits for.
   * @param {ToolCall[]} listed
   * @param {number} askedAt
   * @param {(call: ToolCall, signal: AbortSignal) => Promise<string>} make
   */
  update(listed, askedAt, make) {
    const ids = new Set(listed.map(({ id }) => id));

    for (const call of this.#calls.values()) {
      if (call.since > askedAt || call.state === "sending") continue;
      if (!ids.has(call.id)) this.#drop(call);
      else if (call.state === "unsure") this.#markReady(call);
    }

    for (const call of listed.filter(({ id }) => !this.#calls.has(id))) {
      const closed = this.#closed.get(call.id);
      if (!closed) this.#start(call, make);
      // A resumed script can come back to a call that was missing from a list.
      else if (closed.at < askedAt) this.#start(call, () => Promise.resolve(closed.result || unknownOutcome(call)));
    }
  }

  /** The results for one request, if some are due. */
  takeBatch() {
    /** @type {Call[]} */
    const batch = [];
    if (this.#linger !== undefined) return batch;

    let bytes = 0;
    for (const call of this.#ready) {
      bytes += Buffer.byteLength(call.result) + 1;
      if (batch.length > 0 && (call.isSentAlone || bytes > MAX_BATCH_BYTES)) break;

      call.state = "sending";
      this.#ready.delete(call);
      batch.push(call);
      if (call.isSentAlone) break;
    }
    return batch;
  }

  /** @param {Call[]} batch */
  delivered(batch) {
    for (const { id } of batch) {
      this.#calls.delete(id);
      this.#closed.set(id, { at: this.now() });
    }
  }

  /**
   * These results are sent again if a later list still has their calls.
   * @param {Call[]} batch
   */
  markUnsure(batch) {
    for (const call of batch) Object.assign(call, { state: "unsure", since: this.now() });
  }

  /**
   * The server cannot take one of these results. Once it is clear which, that call fails in the script.
   * @param {Call[]} batch
   * @param {{ code: string, message: string }} error
   */
  refused(batch, { code, message }) {
    for (const call of batch) {
      const shown = code === "limit_exceeded" ? code : "failed";
      if (batch.length === 1) call.result = errorResult(call.id, shown, `The tool's result was refused: ${message}`);
      call.isSentAlone = true;
      this.#markReady(call);
    }
  }

  /**
   * Aborts a call that the script has given up on.
   * @param {string} id
   */
  cancel(id) {
    const call = this.#calls.get(id);
    if (call?.state === "running") this.#drop(call);
  }

  /** @param {unknown} [reason] */
  abortAll(reason) {
    for (const call of this.#calls.values()) this.#drop(call, reason);
    clearTimeout(this.#linger);
  }

  /**
   * @param {ToolCall} listed
   * @param {(call: ToolCall, signal: AbortSignal) => Promise<string>} make
   */
  async #start(listed, make) {
    const { id } = listed;
    const controller = new AbortController();
    /** @type {Call} */
    const call = { id, state: "running", since: this.now(), controller, result: "", failures: 0 };

    this.#calls.set(id, call);
    this.#running++;
    call.result = await make(listed, controller.signal);
    if (controller.signal.aborted) return;

    if (Buffer.byteLength(call.result) > MAX_BATCH_BYTES) {
      const message = `The result of ${listed.name} is larger than 64 MiB. Return the data in smaller parts.`;
      call.result = errorResult(id, "limit_exceeded", message);
    }
    this.#running--;
    this.#markReady(call);

    if (this.#running > 0) this.#linger ??= setTimeout(() => this.#flush(), LINGER_MS);
    else this.#flush();
  }

  #flush() {
    clearTimeout(this.#linger);
    this.#linger = undefined;
    this.#onReady();
  }

  /** @param {Call} call */
  #markReady(call) {
    call.state = "ready";
    this.#ready.add(call);
  }

  /**
   * @param {Call} call
   * @param {unknown} [reason]
   */
  #drop(call, reason) {
    this.#calls.delete(call.id);
    this.#closed.set(call.id, { at: this.now(), result: call.result });
    this.#ready.delete(call);
    if (call.state !== "running") return;

    this.#running--;
    call.controller.abort(reason);
  }
}
