import { cpus } from "node:os";

const SAMPLE_MS = 250;

/** If the cores are idle for less than this share of the time, another process would not help. */
const MIN_IDLE_SHARE = 0.5;

/** After this long without a run starting, the queue is stuck behind long runs, however busy the cores are. */
const STUCK_MS = 1000;

/**
 * Decides whether a pool with a long queue should have more processes than there are cores. A new process spends
 * seconds compiling the interpreter, which pays off only if the busy ones are mostly waiting.
 */
export class PoolAutoscaler {
  readonly #onSample: () => void;
  #lastProgressAt = performance.now();
  #sampleTimer?: ReturnType<typeof setTimeout>;
  #hasCapacity = false;

  constructor(onSample: () => void) {
    this.#onSample = onSample;
  }

  noteProgress(): void {
    this.#lastProgressAt = performance.now();
  }

  /** True only during an `onSample` call that found spare capacity. When false, it schedules a sample of CPU load. */
  allowsAnother(): boolean {
    if (!this.#hasCapacity) this.#sampleTimer ??= this.#startSample();
    return this.#hasCapacity;
  }

  /** Call this when the queue is empty, because idle cores then say nothing about the need for a process. */
  stopSampling(): void {
    clearTimeout(this.#sampleTimer);
    this.#sampleTimer = undefined;
  }

  #startSample(): ReturnType<typeof setTimeout> {
    const before = cpuTimes();

    return setTimeout(() => {
      const { idle, all } = cpuTimes();
      const isBusy = (idle - before.idle) / (all - before.all) < MIN_IDLE_SHARE;

      this.#sampleTimer = undefined;
      this.#hasCapacity = !isBusy || performance.now() - this.#lastProgressAt > STUCK_MS;
      this.#onSample();
      this.#hasCapacity = false;
    }, SAMPLE_MS);
  }
}

function cpuTimes(): { idle: number; all: number } {
  const times = cpus().map(({ times }) => times);
  const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
  return { idle: sum(times.map(({ idle }) => idle)), all: sum(times.flatMap(Object.values)) };
}
