/**
 * How long a spare shell is kept. It is short, because opening a new channel is how a dead idle connection is detected
 * before a command is sent on it.
 */
const LIFETIME_MS = 1000;

interface Supplier<Shell> {
  /** Resolves to `undefined` if no shell can be started right away. */
  start(script: string): Promise<Shell | undefined>;
  /** Ends a shell that was never given input. */
  discard(shell: Shell): Promise<unknown>;
}

/**
 * Starts the next command's shell in advance while commands come in quick succession, so that a call does not wait for
 * bash to start or for round trips. This works because all commands share one script, which first waits for its input.
 */
export class SpareShell<Shell extends { readonly isOver: boolean }> {
  readonly #supplier: Supplier<Shell>;
  readonly #discarding = new Set<Promise<unknown>>();
  #spare?: { script: string; shell: Promise<Shell | undefined>; expiry: ReturnType<typeof setTimeout> };
  #last = { script: "", at: -Infinity };

  constructor(supplier: Supplier<Shell>) {
    this.#supplier = supplier;
  }

  /** Takes the spare shell, if there is one and it runs this script. */
  async take(script: string): Promise<Shell | undefined> {
    if (this.#spare?.script !== script) return void this.drop();

    const shell = await this.#remove();
    return shell?.isOver ? void this.#discard(Promise.resolve(shell)) : shell;
  }

  /** Call this for each command, after it has got its own shell. */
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
