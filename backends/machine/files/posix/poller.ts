import { constants } from "node:fs";
import { checked, libc } from "./libc.ts";

export const Readiness = { readable: 1, writable: 4 } as const;

const F_SETFL = 4;

/** Waits for descriptors that Deno does not know. One thread serves them all, as Deno has only a few to spare. */
export class Poller {
  readonly #waiting = new Map<number, { events: number; resolve(): void }>();
  /** A byte in this pipe makes the thread return, so that it can be given a new list. */
  readonly #wakePipe = new Int32Array(2);
  #isPolling = false;

  constructor() {
    checked(libc.pipe(this.#wakePipe));
    for (const fd of this.#wakePipe) checked(libc.fcntl(fd, F_SETFL, constants.O_NONBLOCK));
  }

  /** It may resolve early. */
  wait(fd: number, events: number): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    this.#waiting.set(fd, { events, resolve });

    if (this.#isPolling) this.#wake();
    else this.#poll();
    return promise;
  }

  /** Ends the wait for a descriptor, which may then be closed. */
  release(fd: number): void {
    this.#waiting.get(fd)?.resolve();
    if (this.#waiting.delete(fd)) this.#wake();
  }

  #wake(): void {
    libc.write(this.#wakePipe[1]!, new Uint8Array(1), 1n);
  }

  async #poll(): Promise<void> {
    this.#isPolling = true;

    while (this.#waiting.size > 0) {
      const waits = Array.from(this.#waiting, ([fd, { events }]) => [fd, events]);
      const list = Int32Array.from([[this.#wakePipe[0]!, Readiness.readable], ...waits].flat());

      await libc.pollAsync(list, BigInt(list.length / 2), -1);
      libc.read(this.#wakePipe[0]!, new Uint8Array(256), 256n);

      // Each `pollfd` is a descriptor, then the events asked for and those that happened, in 16 bits each.
      for (let at = 2; at < list.length; at += 2) {
        if (list[at + 1]! >>> 16 === 0) continue;

        this.#waiting.get(list[at]!)?.resolve();
        this.#waiting.delete(list[at]!);
      }
    }
    this.#isPolling = false;
  }
}
