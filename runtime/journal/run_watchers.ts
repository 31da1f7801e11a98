/** How soon a watcher sees what another process wrote. */
const POLL_MS = 250;

/** This process's waiters for changes to runs, by run number. */
export class RunWatchers {
  readonly #watchers = new Map<number, Set<() => void>>();

  /** Resolves when the run may have changed, or when `signal` aborts. */
  changed(run: number, signal?: AbortSignal): Promise<void> {
    const watchers = this.#watchers.getOrInsertComputed(run, () => new Set());

    return new Promise((resolve) => {
      const wake = () => {
        clearTimeout(poll);
        signal?.removeEventListener("abort", wake);
        if (watchers.delete(wake) && watchers.size === 0) this.#watchers.delete(run);
        resolve();
      };
      const poll = setTimeout(wake, POLL_MS);
      signal?.addEventListener("abort", wake);
      watchers.add(wake);
    });
  }

  wake(run: number): void {
    for (const wake of this.#watchers.get(run) ?? []) wake();
  }
}
