import { type ProcessState, processState } from "./process_state.ts";

const MIN_INTERVAL_MS = 20;
const MAX_INTERVAL_MS = 1000;

/**
 * Samples a process's memory and state. The samples get rarer while it does nothing, so that hundreds of waiting
 * processes cost little. They never stop, because a script that has taken over its process can wake by itself.
 */
export class ProcessMonitor {
  readonly #pid: number;
  readonly #onSample: (state: ProcessState) => void;
  #intervalMs = Infinity;
  #timer?: ReturnType<typeof setTimeout>;
  #activity?: string;
  #isStopped = false;

  constructor(pid: number, onSample: (state: ProcessState) => void) {
    this.#pid = pid;
    this.#onSample = onSample;
  }

  /** Call this when the process is given something to do. */
  wake(): void {
    if (this.#intervalMs > MIN_INTERVAL_MS) this.#sampleAfter(MIN_INTERVAL_MS);
  }

  stop(): void {
    this.#isStopped = true;
    clearTimeout(this.#timer);
  }

  #sampleAfter(intervalMs: number): void {
    clearTimeout(this.#timer);
    if (this.#isStopped) return;

    this.#intervalMs = intervalMs;
    this.#timer = setTimeout(() => this.#sample(), intervalMs);
    Deno.unrefTimer(this.#timer);
  }

  async #sample(): Promise<void> {
    const state = await processState(this.#pid);
    if (this.#isStopped) return;

    const isActive = !state || state.isRunnable || state.activity !== this.#activity;
    this.#activity = state?.activity;
    this.#sampleAfter(isActive ? MIN_INTERVAL_MS : Math.min(4 * this.#intervalMs, MAX_INTERVAL_MS));
    if (state) this.#onSample(state);
  }
}
