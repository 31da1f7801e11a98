/** Counts what is in progress under each key. */
export class Tally {
  readonly #counts = new Map<string, number>();

  of(key: string): number {
    return this.#counts.get(key) ?? 0;
  }

  /** Counts one more, until the result is disposed of. */
  add(key: string): Disposable {
    this.#counts.set(key, this.of(key) + 1);
    return { [Symbol.dispose]: () => this.#remove(key) };
  }

  #remove(key: string): void {
    if (this.of(key) > 1) this.#counts.set(key, this.of(key) - 1);
    else this.#counts.delete(key);
  }
}
