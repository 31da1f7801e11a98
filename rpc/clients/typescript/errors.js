// @ts-check

import { inspect } from "node:util";

/** @import { ErrorCode } from "./types/runs.d.ts" */

export class TalariaError extends Error {
  /** @override */
  name = "TalariaError";
  /** @type {string | undefined} */
  runId;

  /**
   * @param {string} code
   * @param {string} message
   * @param {{ status?: number, retryAfter?: number, cause?: unknown }} [details]
   */
  constructor(code, message, { status, retryAfter, ...options } = {}) {
    super(message, options);
    this.code = code;
    this.status = status;
    this.retryAfter = retryAfter;
  }
}

export class ToolError extends Error {
  /** @override */
  name = "ToolError";

  /**
   * @param {ErrorCode} code
   * @param {string} message
   * @param {{ cause?: unknown }} [options]
   */
  constructor(code, message, options) {
    super(message, options);
    this.code = code;
  }
}

/**
 * Whether the server answered with one of these HTTP statuses.
 * @param {unknown} error
 * @param {number[]} statuses
 * @returns {error is TalariaError}
 */
export function hasStatus(error, ...statuses) {
  return error instanceof TalariaError && statuses.includes(error.status ?? 0);
}

/** @param {unknown} thrown */
export function messageOf(thrown) {
  const { message, code } = Object(thrown);
  const told = message || (thrown instanceof Error ? code || String(thrown) : thrown);
  // Some libraries reject with plain data, such as the body of a response.
  return typeof told === "object" ? inspect(told, { breakLength: Infinity }) : String(told);
}
