// @ts-check

import { hasStatus, TalariaError } from "./errors.js";

/** @import { Connection } from "./connection.js" */
/** @import { Approval } from "./types/runs.d.ts" */
/** @import { RunHandlers } from "./types/tools.d.ts" */

const DECISIONS = ["once", "session", "always", "deny"];

/** Puts a run's approval requests and questions to the caller's callbacks, one at a time and once each. */
export class Prompts {
  #connection;
  #handlers;
  /** @type {Set<string>} */
  #answered = new Set();
  /** @type {{ id: string, since: number, controller: AbortController } | undefined} */
  #current;

  /**
   * @param {Connection} connection
   * @param {RunHandlers} handlers
   */
  constructor(connection, handlers) {
    this.#connection = connection;
    this.#handlers = handlers;
  }

  get isAsking() {
    return this.#current !== undefined;
  }

  /**
   * The first of the open prompts for which there is no callback.
   * @param {Approval[]} open
   */
  unanswerable(open) {
    return open.find((prompt) => !this.#callbackFor(prompt));
  }

  /**
   * Stops asking about a prompt that someone else has answered.
   * @param {Approval[]} open
   * @param {number} askedAt When the request that got this list was sent.
   */
  update(open, askedAt) {
    const current = this.#current;
    if (current && current.since < askedAt && !open.some(({ id }) => id === current.id)) this.abort();
  }

  /**
   * Starts on the next prompt, if there is one. The promise is fulfilled once it needs no more answer.
   * @param {Approval[]} open
   * @param {number} since
   */
  askNext(open, since) {
    const prompt = open.find((prompt) => !this.#answered.has(prompt.id) && this.#callbackFor(prompt));
    if (this.#current || !prompt) return undefined;

    const { controller: { signal } } = this.#current = { id: prompt.id, since, controller: new AbortController() };
    this.#answered.add(prompt.id);
    return this.#answer(prompt, signal).then(
      () => void (signal.aborted || (this.#current = undefined)),
      (error) => signal.aborted ? undefined : Promise.reject(error),
    );
  }

  /** @param {unknown} [reason] */
  abort(reason) {
    this.#current?.controller.abort(reason);
    this.#current = undefined;
  }

  /** @param {Approval} prompt */
  #callbackFor({ question }) {
    return question === undefined ? this.#handlers.approve : this.#handlers.clarify;
  }

  /**
   * @param {Approval} prompt
   * @param {AbortSignal} signal
   */
  async #answer(prompt, signal) {
    const body = JSON.stringify(await this.#ask(prompt, signal));
    const send = () =>
      this.#connection.json("POST", `/v1/approvals/${encodeURIComponent(prompt.id)}`, { body, signal });

    try {
      await this.#connection.retrying(send, signal);
    } catch (error) {
      if (!hasStatus(error, 404, 409)) throw error;

      // That is no error if the prompt has been answered, perhaps by an earlier attempt, or its run has been cancelled.
      /** @type {{ approvals: Approval[] }} */
      const { approvals } = await this.#connection.get("/v1/approvals", signal);
      if (approvals.some(({ id }) => id === prompt.id)) throw error;
    }
  }

  /**
   * @param {Approval} prompt
   * @param {AbortSignal} signal
   */
  async #ask(prompt, signal) {
    const { id, run_id, question, choices = [] } = prompt;

    if (question !== undefined) {
      const answer = await this.#handlers.clarify?.({ id, run_id, question, choices }, { signal });
      if (answer === undefined || answer === null) return { decision: "deny" };
      if (typeof answer === "string") return { answer };
      throw new TypeError("The clarify callback must return a string, or null to decline.");
    }

    const decision = await this.#handlers.approve?.(prompt, { signal });
    if (DECISIONS.includes(decision ?? "")) return { decision };
    throw new TypeError(`The approve callback must return "once", "session", "always" or "deny", not ${decision}.`);
  }
}

/** @param {Approval} prompt */
export function noCallbackError({ run_id, tool, reason, question }) {
  const [code, need, callback] = question === undefined
    ? ["approval_required", `approval to call ${tool}. ${reason}`, "approve"]
    : ["answer_required", `an answer to the question "${question}".`, "clarify"];

  return new TalariaError(
    code,
    `The run needs ${need} There is no ${callback} callback, so it is still waiting. ` +
      `Continue it with attach("${run_id}", { tools, ${callback} }), or end it with runs.cancel("${run_id}").`,
  );
}
