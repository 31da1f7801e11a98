import { cpus } from "node:os";

const LOOK_EVERY_MS = 250;

/** With less of their time idle than this, the cores have no room for another process. */
const MIN_IDLE_SHARE = 0.5;

/** After this long without a run starting, the queue is stuck behind long runs, however busy the cores are. */
const STUCK_MS = 1000;

/**
 * Decides whether a pool with a long queue should have more processes than there are cores. A new one spends seconds
 * compiling the interpreter, which pays only if those at work are waiting for something.
 */
export class PoolAutoscaler {
  readonly #onRoom: () => void;
  #movedAt = performance.now();
  #look?: ReturnType<typeof setTimeout>;
  #hasRoom = false;

  constructor(onRoom: () => void) {
    this.#onRoom = onRoom;
  }

  noteProgress(): void {
    this.#movedAt = performance.now();
  }

  /** Says yes once for each look that finds room. After a no it looks, and calls back. */
  allowsAnother(): boolean {
    if (!this.#hasRoom) this.#look ??= this.#lookSoon();
    return this.#hasRoom;
  }

  /** Idle cores mean nothing while no run waits. */
  stopLooking(): void {
    clearTimeout(this.#look);
    this.#look = undefined;
  }

  #lookSoon(): ReturnType<typeof setTimeout> {
    const before = cpuTimes();

    return setTimeout(() => {
      const { idle, all } = cpuTimes();
      const isBusy = (idle - before.idle) / (all - before.all) < MIN_IDLE_SHARE;

      this.#look = undefined;
      this.#hasRoom = !isBusy || performance.now() - this.#movedAt > STUCK_MS;
      this.#onRoom();
      this.#hasRoom = false;
    }, LOOK_EVERY_MS);
  }
}

function cpuTimes(): { idle: number; all: number } {
  const times = cpus().map(({ times }) => times);
  const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
  return { idle: sum(times.map(({ idle }) => idle)), all: sum(times.flatMap(Object.values)) };
}
