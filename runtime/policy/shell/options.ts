/** Each list holds option names with spaces between them, as in "-o --output". */
export interface OptionSyntax {
  /** Options that take a value. */
  valued?: string;
  /** Long options that would otherwise be read as short for a valued one, as `--head` for `--header`. */
  plain?: string;
  /** Options end at the first operand, as they do for a command that runs another. */
  ordered?: boolean;
}

/** A command's arguments, read as getopt does: bundled flags, abbreviated long options, `--`, options anywhere. */
export class Options {
  readonly operands: string[] = [];
  readonly #given: { name: string; value?: string }[] = [];
  readonly #valued: string[];
  readonly #plain: string[];

  constructor(args: readonly string[], { valued = "", plain = "", ordered = false }: OptionSyntax = {}) {
    this.#valued = valued.split(" ");
    this.#plain = plain.split(" ");

    let hasEnded = false;
    const rest = args.values();
    for (const arg of rest) {
      if (hasEnded) this.operands.push(arg);
      else if (arg === "--") hasEnded = true;
      else if (arg.startsWith("--")) this.#readLong(arg, rest);
      else if (arg.startsWith("-") && arg !== "-") this.#readBundle(arg, rest);
      else {
        this.operands.push(arg);
        hasEnded = ordered;
      }
    }
  }

  has(names: string): boolean {
    return this.#named(names).length > 0;
  }

  values(names: string): string[] {
    return this.#named(names).flatMap(({ value }) => value ?? []);
  }

  #named(names: string) {
    const wanted = names.split(" ");
    return this.#given.filter(({ name }) => this.#means(name, wanted));
  }

  #means(given: string, names: string[]): boolean {
    if (names.includes(given)) return true;

    const mayBeShortened = /^--./.test(given) && !this.#plain.includes(given) && !this.#valued.includes(given);
    return mayBeShortened && names.some((name) => name.startsWith(given));
  }

  #readLong(arg: string, rest: Iterator<string, undefined>): void {
    const equals = arg.indexOf("=");
    if (equals > 2) this.#given.push({ name: arg.slice(0, equals), value: arg.slice(equals + 1) });
    else this.#given.push({ name: arg, value: this.#means(arg, this.#valued) ? rest.next().value : undefined });
  }

  #readBundle(arg: string, rest: Iterator<string, undefined>): void {
    for (let index = 1; index < arg.length; index++) {
      const name = `-${arg[index]}`;
      if (this.#valued.includes(name)) {
        this.#given.push({ name, value: arg.slice(index + 1) || rest.next().value });
        return;
      }
      this.#given.push({ name });
    }
  }
}
