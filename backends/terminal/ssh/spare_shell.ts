import type { ClientChannel } from "ssh2";
import { untilAborted } from "../../../runtime/until_aborted.ts";
import { type Connection, discard } from "./connection.ts";
import type { Phrase } from "./login_shell.ts";

/**
 * Short, because opening a channel is also what shows, before anything is sent, that an idle connection is still there.
 */
const LIFETIME_MS = 1000;

const AWAIT_SCRIPT = `IFS= read -rd '' BASH_EXECUTION_STRING && eval "$BASH_EXECUTION_STRING"`;

/**
 * While commands follow each other closely, the next one's shell is started ahead of it. That takes two round trips and
 * the login shell's start out of each call.
 */
export class SpareShell implements Disposable {
  readonly #connection: Connection;
  readonly #line: string;
  #spare?: Promise<ClientChannel | undefined>;
  #expiry?: ReturnType<typeof setTimeout>;
  #lastCommandAt = -Infinity;

  constructor(connection: Connection, phrase: Phrase) {
    this.#connection = connection;
    this.#line = phrase(AWAIT_SCRIPT);
  }

  /** `undefined`, with nothing run, if there is no spare. */
  async run(script: string, signal: AbortSignal): Promise<ClientChannel | undefined> {
    const spare = this.#take();
    if (!spare) return undefined;

    const channel = await untilAborted(spare, signal).catch((reason) => {
      spare.then((unused) => unused && discard(unused));
      throw reason;
    });
    if (!channel) return undefined;

    if (!channel.writable || this.#connection.isLost) {
      discard(channel);
      return undefined;
    }
    channel.write(`${script}\0`);
    return channel;
  }

  noteCommand(): void {
    const now = performance.now();
    const isBusy = now - this.#lastCommandAt < LIFETIME_MS;
    this.#lastCommandAt = now;
    if (!isBusy || this.#spare || this.#connection.isLost) return;

    this.#spare = this.#connection.execIfFree(this.#line).catch(() => undefined);
    this.#expiry = setTimeout(() => this[Symbol.dispose](), LIFETIME_MS);
  }

  [Symbol.dispose](): void {
    this.#take()?.then((unused) => unused && discard(unused));
  }

  #take(): Promise<ClientChannel | undefined> | undefined {
    const spare = this.#spare;
    this.#spare = undefined;
    clearTimeout(this.#expiry);
    return spare;
  }
}
