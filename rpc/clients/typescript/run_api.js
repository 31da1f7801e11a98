// @ts-check

import { hasStatus, TalariaError } from "./errors.js";

/** @import { Connection } from "./connection.js" */
/** @import { Run, RunDetail } from "./types/runs.d.ts" */

/**
 * @typedef {object} Attachment
 * @property {string} clientId Tells the server who asks for the run's calls.
 * @property {string[]} [unknownOutcomes] The tool of each open call that another process may have made already.
 */

/** A run that brings the server down each time must not be resumed for ever. */
const MAX_RESUMES_IN_A_ROW = 5;
const CANCEL_MS = 10_000;

const RESULT_FIELDS = [
  "run_id",
  "status",
  "output",
  "stderr",
  "result",
  "result_repr",
  "displays",
  "error",
  "error_code",
  "engine",
  "truncated",
  "files_changed",
  "tool_calls_made",
  "duration_seconds",
  "workspace",
];

/** @param {Run} run */
export function isFinal({ status }) {
  return ["success", "error", "timeout", "interrupted"].includes(status);
}

/** @param {string} id */
export function runPath(id) {
  if (typeof id !== "string" || /^\.*$/.test(id)) throw new TypeError("Pass the id of a run, which is its run_id.");
  return `/v1/runs/${encodeURIComponent(id)}`;
}

/**
 * A result with the same fields, whichever route it came from.
 * @param {Run} run
 * @returns {Run}
 */
export function resultOf(run) {
  return Object(Object.fromEntries(Object.entries(run).filter(([field]) => RESULT_FIELDS.includes(field))));
}

/** The requests about one run, and what to do when the server is lost during one. */
export class RunApi {
  #connection;
  #signal;
  #headers;
  #resumesInARow = 0;

  /**
   * @param {Connection} connection
   * @param {string} id
   * @param {AbortSignal} [signal]
   * @param {string} [clientId]
   */
  constructor(connection, id, signal, clientId) {
    this.#connection = connection;
    this.#signal = signal;
    this.#headers = clientId ? { "talaria-client-id": clientId } : undefined;
    this.path = runPath(id);
  }

  /**
   * Waits until the run ends or needs something. If the connection drops, it returns the run as it is afterwards.
   * @returns {Promise<RunDetail>}
   */
  wait() {
    const signal = this.#signal;
    // A repeat does not wait, so that the time for reconnecting is not spent on a healthy run.
    return this.#connection.retrying(
      (isRepeat) => this.#connection.json("GET", `${this.path}?wait=${!isRepeat}`, { signal, headers: this.#headers }),
      signal,
    );
  }

  /**
   * Makes one attempt.
   * @param {string[]} results The JSON of each.
   * @param {boolean} wait
   * @returns {Promise<Run>}
   */
  async sendResults(results, wait) {
    const body = `{"results":[${results}],"wait":${wait}}`;
    const options = { body, signal: this.#signal, headers: this.#headers };
    const run = await this.#connection.json("POST", `${this.path}/tool_results`, options);

    this.#resumesInARow = 0;
    return run;
  }

  /**
   * Resumes a run that was interrupted because its server stopped. Returns any other run as it is.
   * @returns {Promise<Run>}
   */
  async recover() {
    const signal = this.#signal;

    // Each attempt reads the run first, because somebody may have cancelled it since the last one.
    const attempt = async () => {
      /** @type {RunDetail} */
      const run = await this.#connection.json("GET", this.path, { signal, headers: this.#headers });
      if (run.status !== "interrupted" || run.cancelled || !run.resumable) return run;
      if (this.#resumesInARow >= MAX_RESUMES_IN_A_ROW) return run;

      // With 409, another client has resumed it.
      await this.#connection.json("POST", `${this.path}/resume`, { body: '{"wait":false}', signal })
        .catch((error) => hasStatus(error, 409) || Promise.reject(error));
      this.#resumesInARow++;
    };

    while (true) {
      const run = await this.#connection.retrying(attempt, signal);
      if (run) return run;
    }
  }

  /** @returns {Promise<Run>} */
  async cancel() {
    const timeout = new AbortController();
    const { signal } = timeout;
    const message = "The server did not confirm the cancellation, so the run may still be going. Cancel it by its id.";
    const timer = setTimeout(() => timeout.abort(new TalariaError("connection_failed", message)), CANCEL_MS);

    try {
      const cancel = () => this.#connection.json("POST", `${this.path}/cancel`, { signal });
      return await this.#connection.retrying(cancel, signal);
    } finally {
      clearTimeout(timer);
    }
  }
}
