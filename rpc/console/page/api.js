/** @import { RunEvent } from "./answers.d.ts" */

import { parseJson, stringifyJson } from "../../../runtime/lib/json.ts";
import { serverEvents } from "./server_events.js";

const RECONNECT_MS = 1000;

/** More levels than any answer puts around a script's data. */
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

/** The HTTP API, at URLs relative to the page. Dispatches `unauthorized` when the server refuses the token. */
export class Api extends EventTarget {
  token = "";

  /**
   * @template Answer
   * @param {string} path
   * @param {AbortSignal} [signal]
   * @returns {Promise<Answer>}
   */
  async get(path, signal) {
    const response = await this.#fetch(path, { signal });
    return /** @type {Answer} */ (parse(await response.text()));
  }

  /**
   * @template Answer
   * @param {string} path
   * @param {object} body
   * @returns {Promise<Answer>}
   */
  async post(path, body = {}) {
    const headers = { "Content-Type": "application/json" };
    const response = await this.#fetch(path, { method: "POST", headers, body: stringifyJson(body) });
    return /** @type {Answer} */ (parse(await response.text() || "null"));
  }

  /**
   * A run's events from its first to `end`, each once, however often the connection drops.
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
        if (!mayPass(error)) throw error;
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
      throw new ApiError(503, "The server cannot be reached. Check that it is running.");
    });
    if (response.ok) return response;

    if (response.status === 401) this.dispatchEvent(new Event("unauthorized"));
    const answer = await response.json().catch(() => null);
    throw new ApiError(response.status, answer?.error?.message ?? `The server answered ${response.status}.`);
  }
}

/** @param {string} json */
function parse(json) {
  return parseJson(json, { envelope: ENVELOPE });
}

/**
 * Whether trying again may help. A connection that breaks halfway is a `TypeError`.
 * @param {unknown} error
 */
function mayPass(error) {
  return error instanceof TypeError || (error instanceof ApiError && error.status >= 500);
}
