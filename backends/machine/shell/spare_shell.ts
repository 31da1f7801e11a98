/** Short, because opening a channel is also what shows, before anything is sent, that an idle connection is still there. */
const LIFETIME_MS = 1000;

interface Supplier<Shell> {
  /** Gives nothing if a shell cannot be had at once. */
  start(script: string): Promise<Shell | undefined>;
  /** Ends one that was never given input. */
  discard(shell: Shell): Promise<unknown>;
}

/**
 * While commands follow each other closely, the next one's shell is started ahead of it, which takes the start of bash,
 * and any round trips, out of each call. Their script is the same, and does nothing until it has its input.
 */
export class SpareShell<Shell extends { readonly isOver: boolean }> {
  readonly #supplier: Supplier<Shell>;
  readonly #discarding = new Set<Promise<unknown>>();
  #spare?: { script: string; shell: Promise<Shell | undefined>; expiry: ReturnType<typeof setTimeout> };
  #last = { script: "", at: -Infinity };

  constructor(supplier: Supplier<Shell>) {
    this.#supplier = supplier;
  }

  /** A shell that runs this script, if one is waiting. */
  async take(script: string): Promise<Shell | undefined> {
    if (this.#spare?.script !== script) return void this.drop();

    const shell = await this.#remove();
    return shell?.isOver ? void this.#discard(Promise.resolve(shell)) : shell;
  }

  /** To be told of each command, once it has its own shell. */
  noteCommand(script: string): void {
    const isBusy = script === this.#last.script && performance.now() - this.#last.at < LIFETIME_MS;
    this.#last = { script, at: performance.now() };
    if (!isBusy || this.#spare) return;

    const expiry = setTimeout(() => this.drop(), LIFETIME_MS);
    this.#spare = { script, expiry, shell: this.#supplier.start(script).catch(() => undefined) };
  }

  /** Resolves once no shell is left waiting. */
  async drop(): Promise<void> {
    this.#discard(this.#remove());
    await Promise.all(this.#discarding);
  }

  #discard(starting?: Promise<Shell | undefined>): void {
    if (!starting) return;

    const discarding = starting.then((shell) => shell && this.#supplier.discard(shell)).catch(() => {});
    this.#discarding.add(discarding);
    discarding.then(() => this.#discarding.delete(discarding));
  }

  #remove(): Promise<Shell | undefined> | undefined {
    const spare = this.#spare;
    this.#spare = undefined;
    clearTimeout(spare?.expiry);
    return spare?.shell;
  }
}
