import type { RemoteShell } from "./remote_shell.ts";

/** Short, because opening a channel is also what shows, before anything is sent, that an idle connection is still there. */
const LIFETIME_MS = 1000;

/**
 * While commands follow each other closely, the next one's shell is started ahead of it, which takes two round trips
 * and two starts of bash out of each call. Their script is the same, and does nothing until it has its input.
 */
export class SpareShell implements Disposable {
  readonly #start: (script: string) => Promise<RemoteShell | undefined>;
  #spare?: { script: string; shell: Promise<RemoteShell | undefined>; expiry: ReturnType<typeof setTimeout> };
  #last = { script: "", at: -Infinity };

  /** `start` gives nothing if a shell cannot be had at once. */
  constructor(start: (script: string) => Promise<RemoteShell | undefined>) {
    this.#start = start;
  }

  /** A shell that runs this script, if one is waiting. */
  async take(script: string): Promise<RemoteShell | undefined> {
    if (this.#spare?.script !== script) return void this[Symbol.dispose]();

    const shell = await this.#remove();
    return shell?.isOver ? undefined : shell;
  }

  /** To be told of each command, once it has its own shell. */
  noteCommand(script: string): void {
    const isBusy = script === this.#last.script && performance.now() - this.#last.at < LIFETIME_MS;
    this.#last = { script, at: performance.now() };
    if (!isBusy || this.#spare) return;

    const expiry = setTimeout(() => this[Symbol.dispose](), LIFETIME_MS);
    this.#spare = { script, expiry, shell: this.#start(script).catch(() => undefined) };
  }

  [Symbol.dispose](): void {
    this.#remove()?.then((shell) => shell?.stdin.close()).catch(() => {});
  }

  #remove(): Promise<RemoteShell | undefined> | undefined {
    const spare = this.#spare;
    this.#spare = undefined;
    clearTimeout(spare?.expiry);
    return spare?.shell;
  }
}
