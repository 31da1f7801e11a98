/** @import { Rights, RunEvent, RunSummary } from "./api_types.d.ts" */

import { parseJson, stringifyJson } from "../../../runtime/lib/json.ts";

const RECONNECT_MS = 1000;

/** More levels than any response puts around a script's data. */
const ENVELOPE = 8;

export class ApiError extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export class UnreachableError extends ApiError {
  constructor() {
    super(503, "The server cannot be reached. Check that it is running.");
  }
}

/**
 * The HTTP API, at URLs relative to the page. Dispatches `unauthorized` when the server refuses the token, and
 * `connection` when `isConnected` changes.
 */
export class Api extends EventTarget {
  token = "";
  /** @type {Rights} */
  rights = { may_approve: false, may_change_rules: false, toolsets: [] };
  isConnected = true;

  /**
   * @template Result
   * @param {string} path
   * @param {AbortSignal} [signal]
   * @returns {Promise<Result>}
   */
  async get(path, signal) {
    const response = await this.#fetch(path, { signal });
    return /** @type {Result} */ (parse(await response.text()));
  }

  /**
   * @template Result
   * @param {string} path
   * @param {object} body
   * @returns {Promise<Result>}
   */
  async post(path, body = {}) {
    const headers = { "Content-Type": "application/json" };
    const response = await this.#fetch(path, { method: "POST", headers, body: stringifyJson(body) });
    return /** @type {Result} */ (parse(await response.text() || "null"));
  }

  /** @param {string} path */
  async download(path) {
    return (await this.#fetch(path, {})).blob();
  }

  /**
   * @param {string} start The start of a run's id.
   * @param {AbortSignal} [signal]
   */
  async runsStartingWith(start, signal) {
    /** @type {{ runs: RunSummary[] }} */
    const { runs } = await this.get(`runs?search=${encodeURIComponent(start)}`, signal);
    return runs.filter(({ run_id }) => run_id.startsWith(start));
  }

  /**
   * Yields each of a run's events once, from the first to `end`, and reconnects if the connection drops.
   * @param {string} path
   * @param {AbortSignal} signal
   */
  async *events(path, signal) {
    /** @type {Record<string, string>} */
    const headers = {};

    while (true) {
      try {
        for await (const { type, id, data } of serverEvents(await this.#fetch(path, { headers, signal }))) {
          signal.throwIfAborted();
          if (id) headers["Last-Event-ID"] = id;

          yield /** @type {RunEvent} */ ({ type, data: parse(data) });
          if (type === "end") return;
        }
      } catch (error) {
        // A connection that breaks halfway is a `TypeError`.
        const isRetryable = error instanceof TypeError || (error instanceof ApiError && error.status >= 500);
        if (!isRetryable) throw error;
      }
      await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
    }
  }

  /**
   * @param {string} path
   * @param {RequestInit} init
   */
  async #fetch(path, init) {
    const headers = new Headers({ ...init.headers, Authorization: `Bearer ${this.token}` });

    const response = await fetch(`v1/${path}`, { ...init, headers, cache: "no-store" }).catch(() => {
      init.signal?.throwIfAborted();
    });
    const answer = response?.ok ? null : await response?.json().catch(() => null);

    // A proxy answers for a server that is down, but not in the API's format.
    const isConnected = response !== undefined && (response.status < 502 || answer?.error !== undefined);
    if (isConnected !== this.isConnected) {
      this.isConnected = isConnected;
      this.dispatchEvent(new Event("connection"));
    }
    if (!isConnected) throw new UnreachableError();
    if (response.ok) return response;

    if (response.status === 401) this.dispatchEvent(new Event("unauthorized"));
    throw new ApiError(response.status, answer?.error?.message ?? `The server answered ${response.status}.`);
  }
}

/** @param {string} json */
function parse(json) {
  return parseJson(json, { envelope: ENVELOPE });
}

/**
 * Parses the API's server-sent events. `EventSource` is not used, because it cannot send the token.
 * @param {Response} response
 */
async function* serverEvents(response) {
  if (!response.body) return;

  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";

  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const blocks = (unfinished + chunk.value).split("\n\n");
    unfinished = blocks.pop() ?? "";

    for (const block of blocks) {
      const lines = block.split("\n");
      const data = field(lines, "data");
      if (data) yield { type: field(lines, "event"), id: field(lines, "id"), data };
    }
  }
}

/**
 * @param {string[]} lines
 * @param {string} name
 */
function field(lines, name) {
  const values = lines.filter((line) => line.startsWith(`${name}:`)).map((line) => line.slice(name.length + 1));
  return values.join("\n").trim();
}
