// @ts-check

import { AsyncLocalStorage } from "node:async_hooks";

/** A session takes one run at a time, so a tool that waited for a run in its own run's session would never return. */
export class HeldSessions {
  /** One set for each run whose tool or callback this is. It has the run's session until the run ends. */
  #enclosing = /** @type {AsyncLocalStorage<Set<string>[]>} */ (new AsyncLocalStorage());

  /**
   * Throws if an enclosing run has the request's session.
   * @template T
   * @param {{ session?: string, language?: string, workspace?: string, files?: unknown }} request
   * @param {() => Promise<T>} run
   */
  async holding({ session, language = "python", workspace, files }, run) {
    if (!session || files) return await run();

    const key = JSON.stringify([workspace, language === "python", session]);
    const enclosing = this.#enclosing.getStore() ?? [];
    if (enclosing.some((held) => held.has(key))) {
      throw new TypeError(
        `The session "${session}" is in use by the run that called this function. Use another session.`,
      );
    }

    const held = new Set([key]);
    return await this.#enclosing.run([...enclosing.filter(({ size }) => size > 0), held], run).finally(() =>
      held.clear()
    );
  }
}
