// @ts-check

import { setMaxListeners } from "node:events";
import { isFromCallback, notingErrors } from "./callbacks.js";
import { hasStatus, TalariaError } from "./errors.js";
import { EventStream } from "./event_stream.js";
import { PendingCalls } from "./pending_calls.js";
import { noCallbackError, Prompts } from "./prompts.js";
import { isFinal, resultOf, RunApi } from "./run_api.js";
import { onAbort, pause, within } from "./signals.js";
import { callTool, errorResult, unknownOutcome } from "./tools.js";

/** @import { Connection } from "./connection.js" */
/** @import { Call } from "./pending_calls.js" */
/** @import { Attachment } from "./run_api.js" */
/** @import { Tool } from "./tools.js" */
/** @import { Approval, Run, ToolCall } from "./types/runs.d.ts" */
/** @import { RunHandlers } from "./types/tools.d.ts" */

/** While a tool or a callback takes longer than this, the run's events tell us what else happens. */
const WATCH_AFTER_MS = 25;

/** Events are written a little after a run stops to wait. */
const LATE_OUTPUT_MS = 1000;
const MAX_REJECTIONS = 5;

/**
 * Sees one run through to its end. Each response says what the run waits for, and the request that delivers results
 * also waits for the next calls, so a call costs one round trip.
 */
export class RunDriver {
  #connection;
  #api;
  #tools;
  #handlers;
  #calls = new PendingCalls(() => this.#wake());
  #prompts;
  #events;
  #ended = new AbortController();
  #wake = () => {};
  /** @type {{ error: unknown } | undefined} */
  #failure;

  #run;
  /** Whether the run may have changed since the last request that waits was sent. */
  #isStale = false;
  #requests = 0;
  /** Whether one of the requests waits for the run. One is enough. */
  #isWaiting = false;
  /** How many requests in a row have brought nothing to do. */
  #idleRequests = 0;
  /** The ids of the calls and prompts that events have announced since the last refresh. @type {Set<string>} */
  #announced = new Set();
  /** The prompts up to which output has been passed on. @type {Set<string>} */
  #streamedPrompts = new Set();
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #watchTimer;
  #isWatching = false;
  /** The status in the latest `end` event. */
  #streamedStatus = "interrupted";
  #unknownOutcomes;

  /**
   * @param {Connection} connection
   * @param {Run} run
   * @param {Map<string, Tool>} tools
   * @param {RunHandlers} handlers
   * @param {Attachment} attachment
   */
  constructor(connection, run, tools, handlers, { clientId, unknownOutcomes = [] }) {
    const { signal } = this.#ended;
    setMaxListeners(0, signal);

    this.#connection = connection;
    this.#api = new RunApi(connection, run.run_id, signal, clientId);
    this.#run = run;
    this.#tools = tools;
    this.#handlers = notingErrors(handlers);
    this.#unknownOutcomes = unknownOutcomes;
    this.#prompts = new Prompts(connection, this.#handlers);
    this.#events = new EventStream(connection, this.#api.path, signal, (event, data) => this.#onEvent(event, data));
  }

  /** @returns {Promise<Run>} */
  async finish() {
    const { signal, onStart } = this.#handlers;
    const stops = [this.#connection.onClose((error) => this.#fail(error)), onAbort(signal, () => this.#wake())];

    try {
      await onStart?.(this.#run.run_id);
      return resultOf(await this.#drive());
    } catch (error) {
      this.#stopWork(error);
      if (error instanceof TalariaError) error.runId ??= this.#run.run_id;
      // After the client's own errors, the run is left for `attach`.
      if (!(error instanceof TalariaError) || isFromCallback(error)) await this.#api.cancel().catch(() => {});
      throw error;
    } finally {
      for (const stop of stops) stop();
      clearTimeout(this.#watchTimer);
      this.#ended.abort();
    }
  }

  async #drive() {
    const { signal, onOutput } = this.#handlers;
    await this.#accept(this.#run, 0);

    while (true) {
      if (this.#failure) throw this.#failure.error;
      if (isFinal(this.#run) || signal?.aborted) break;

      const woken = new Promise((resolve) => this.#wake = () => resolve(undefined));
      for (let batch; (batch = this.#calls.takeBatch()).length > 0;) this.#sendResults(batch);

      const { approvals = [] } = this.#run;
      const asking = this.#prompts.askNext(approvals, this.#calls.now());
      if (asking) {
        this.#idleRequests = 0;
        this.#inBackground(asking.then(() => this.#markStale()));
      }

      const isWorking = !this.#calls.isEmpty || this.#prompts.isAsking;
      if (this.#requests === 0) {
        const unanswerable = !isWorking && !this.#isStale && this.#prompts.unanswerable(approvals);
        if (unanswerable) throw await this.#leaveWaiting(unanswerable);
        if (!isWorking || this.#isStale || this.#hasNews()) this.#refresh();
      }

      if (onOutput) this.#watch();
      else if (this.#calls.isRunning || this.#prompts.isAsking) {
        this.#watchTimer ??= setTimeout(() => this.#watch(), WATCH_AFTER_MS);
      } else this.#watchTimer = void clearTimeout(this.#watchTimer);
      await woken;
    }

    this.#stopWork(signal?.reason);
    const run = isFinal(this.#run) ? this.#run : await this.#api.cancel();

    // A stream that is open may end at an interruption from which the run has since recovered.
    for (let reads = 0; onOutput && this.#streamedStatus === "interrupted" && reads < 2; reads++) {
      await this.#events.read();
    }
    return run;
  }

  /**
   * @param {Run} run
   * @param {number} askedAt When the request that got it was sent.
   */
  async #accept(run, askedAt) {
    const { signal } = this.#handlers;
    if (run.status === "interrupted" && !signal?.aborted) run = await this.#api.recover();

    this.#run = run;
    if (!run.status.startsWith("awaiting_")) return this.#markStale();
    if (signal?.aborted || this.#failure) return;

    this.#prompts.update(run.approvals ?? [], askedAt);
    this.#calls.update(run.tool_calls ?? [], askedAt, (call, signal) => this.#call(call, signal));
  }

  /**
   * @param {ToolCall} call
   * @param {AbortSignal} signal
   */
  async #call(call, signal) {
    const { id, name } = call;
    const tool = this.#tools.get(name);
    this.#idleRequests = 0;

    if (!tool) return errorResult(id, "unavailable", `The program that serves this run has no tool named ${name}.`);

    // Calls are listed in the script's order, so those come first.
    const earlier = this.#unknownOutcomes.indexOf(name);
    if (earlier >= 0) this.#unknownOutcomes.splice(earlier, 1);
    if (earlier >= 0) return unknownOutcome(call);
    return await callTool(tool, call, { runId: this.#run.run_id, signal, approve: this.#handlers.approve });
  }

  /** @param {Call[]} batch */
  #sendResults(batch) {
    const wait = !this.#isWaiting;

    this.#request(wait, async () => {
      try {
        const run = await this.#api.sendResults(batch.map(({ result }) => result), wait);
        this.#calls.delivered(batch);
        return run;
      } catch (error) {
        const isRejected = hasStatus(error, 400, 404, 409, 413);
        if (!isRejected && !this.#connection.isTransient(error)) throw error;

        // A server that is stopping refuses results while it still answers reads.
        const failures = Math.max(...batch.map((call) => call.failures++));
        if (failures >= (isRejected ? MAX_REJECTIONS : MAX_REJECTIONS + this.#connection.reconnectSeconds)) throw error;
        await pause(Math.min(10 * (2 ** failures - 1), 1000), this.#ended.signal);

        if (hasStatus(error, 400, 413)) this.#calls.refused(batch, error);
        else this.#calls.markUnsure(batch);
      }
    });
  }

  #refresh() {
    // A server that is stopping does not hold a request, and must not be asked without pause.
    const delay = Math.min(10 * (2 ** Math.max(0, this.#idleRequests++ - 3) - 1), 250);
    this.#announced.clear();

    this.#request(true, async () => {
      if (delay > 0) await pause(delay, this.#ended.signal);
      return await this.#api.wait();
    });
  }

  /**
   * @param {boolean} waits
   * @param {() => Promise<Run | undefined>} send
   */
  #request(waits, send) {
    const askedAt = this.#calls.now();
    this.#requests++;
    if (waits) [this.#isWaiting, this.#isStale] = [true, false];

    this.#inBackground((async () => {
      const run = await send();
      if (run && waits) await this.#accept(run, askedAt);
      else this.#markStale();

      this.#requests--;
      if (waits) this.#isWaiting = false;
    })());
  }

  #hasNews() {
    const open = new Set(this.#run.approvals?.map(({ id }) => id));
    for (const id of this.#announced) if (this.#calls.hasSeen(id) || open.has(id)) this.#announced.delete(id);
    return this.#announced.size > 0;
  }

  #watch() {
    this.#watchTimer = undefined;
    if (this.#isWatching) return;

    this.#isWatching = true;
    const watching = this.#events.read().then(() => pause(WATCH_AFTER_MS, this.#ended.signal));
    this.#inBackground(watching.then(() => this.#isWatching = false));
  }

  /**
   * @param {string} event
   * @param {Record<string, string>} data
   */
  async #onEvent(event, { id = "", text = "", status = "", stream, error }) {
    if (event === "output") return await this.#handlers.onOutput?.(text, stream === "stderr" ? stream : "stdout");

    if (event === "end") this.#streamedStatus = status;
    if (event === "tool_call_cancelled") this.#calls.cancel(id);
    if (event === "approval") this.#streamedPrompts.add(id);
    if (event === "approval" || event === "tool_call") this.#announced.add(id);
    else if (event === "end" || event === "disconnect") this.#markStale();
    // A call that failed may be one that is running here, and a prompt may have been answered elsewhere.
    else if (event === "result" && (error || this.#prompts.isAsking)) this.#markStale();
    this.#wake();
  }

  /** @param {Approval} prompt */
  async #leaveWaiting(prompt) {
    if (this.#handlers.onOutput) this.#watch();

    while (this.#handlers.onOutput && !this.#streamedPrompts.has(prompt.id)) {
      if (!await within(new Promise((resolve) => this.#wake = () => resolve(undefined)), LATE_OUTPUT_MS)) break;
    }
    return noCallbackError(prompt);
  }

  #markStale() {
    this.#isStale = true;
  }

  /** @param {Promise<unknown>} work */
  #inBackground(work) {
    work.then(() => this.#wake(), (error) => this.#fail(error));
  }

  /** @param {unknown} error */
  #fail(error) {
    this.#failure ??= { error };
    this.#wake();
  }

  /** @param {unknown} reason */
  #stopWork(reason) {
    this.#calls.abortAll(reason);
    this.#prompts.abort(reason);
  }
}
