// @ts-check

import { parseJson } from "./json.js";
import { pause } from "./signals.js";

/** @import { Connection } from "./connection.js" */

const RECONNECT_MS = 25;

/**
 * A run's server-sent events. Each is delivered once, however often the connection drops. If the server is lost, the
 * listener gets the event `disconnect`.
 */
export class EventStream {
  #connection;
  #path;
  #signal;
  #listener;
  #lastId = "0";
  /** @type {Promise<void> | undefined} */
  #reading;

  /**
   * @param {Connection} connection
   * @param {string} runPath
   * @param {AbortSignal} signal
   * @param {(event: string, data: Record<string, string>) => unknown} listener
   */
  constructor(connection, runPath, signal, listener) {
    this.#connection = connection;
    this.#path = `${runPath}/events`;
    this.#signal = signal;
    this.#listener = listener;
  }

  /** Reads up to the next `end` event, unless that is being done already. A run that is resumed has another. */
  read() {
    return this.#reading ??= this.#readToEnd().finally(() => this.#reading = undefined);
  }

  async #readToEnd() {
    const signal = this.#signal;
    const open = () => this.#connection.open("GET", this.#path, { signal, headers: { "last-event-id": this.#lastId } });

    while (true) {
      const response = await this.#connection.retrying(open, signal);

      for await (const { id, event = "", data } of eventsOf(response.setEncoding("utf8"))) {
        signal.throwIfAborted();
        if (data === undefined) continue;

        this.#lastId = id ?? this.#lastId;
        await this.#listener(event, parseJson(data));
        if (event === "end") return;
      }

      signal.throwIfAborted();
      await this.#listener("disconnect", {});
      await pause(RECONNECT_MS, signal);
    }
  }
}

/**
 * Yields the fields of each whole event, until the stream ends or breaks.
 * @param {AsyncIterable<string>} chunks
 * @returns {AsyncGenerator<Record<string, string | undefined>>}
 */
async function* eventsOf(chunks) {
  let unread = "";

  try {
    for await (const chunk of chunks) {
      const blocks = (unread + chunk).split("\n\n");
      unread = blocks.pop() ?? "";

      for (const block of blocks) {
        yield Object.fromEntries(block.split("\n").map((line) => /^(\w+): (.*)$/s.exec(line)?.slice(1) ?? ["", ""]));
      }
    }
  } catch {
    // The caller reconnects.
  }
}
