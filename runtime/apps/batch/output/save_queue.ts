/** Saves items in groups, with a pause after each. An item that arrives outside a pause is saved at once. */
export class SaveQueue<Item> implements AsyncDisposable {
  readonly #save: (items: Item[]) => Promise<void>;
  readonly #pauseMs: () => number;
  readonly #waiting: Item[] = [];
  #saved = Promise.resolve();
  #dueAt = 0;
  #timer?: ReturnType<typeof setTimeout>;

  constructor(save: (items: Item[]) => Promise<void>, pauseMs: () => number) {
    this.#save = save;
    this.#pauseMs = pauseMs;
  }

  /** Rejects if any earlier group could not be saved. */
  async add(item: Item): Promise<void> {
    await this.#saved;
    this.#waiting.push(item);

    const wait = this.#dueAt - performance.now();
    if (wait <= 0) await this.flush();
    else this.#timer ??= setTimeout(() => this.flush().catch(() => {}), wait);
  }

  /** Saves whatever is waiting. */
  flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;

    return this.#saved = this.#saved.then(async () => {
      if (this.#waiting.length === 0) return;

      await this.#save(this.#waiting.splice(0));
      this.#dueAt = performance.now() + this.#pauseMs();
    });
  }

  /** It does not reject, so it cannot hide the error that ended the work. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.flush().catch(() => {});
  }
}
