const MAX_KEPT = 64;

/** A kind of `Intl` object, and the arguments of its constructor. */
export type IntlRecipe = [kind: string, locales: string[], options: object];

/** V8's `Intl` objects. They are slow to make and never change, so they are kept from one use to the next. */
export class IntlFormats {
  readonly #kept = new Map<string, Record<string, (...args: unknown[]) => unknown>>();

  use = (recipe: IntlRecipe, method: string, args: unknown[]): unknown => {
    const key = JSON.stringify(recipe);

    if (!this.#kept.has(key)) {
      const [kind, ...settings] = recipe;
      if (this.#kept.size >= MAX_KEPT) this.#kept.clear();
      this.#kept.set(key, Reflect.construct(Reflect.get(Intl, kind), settings));
    }

    const result = this.#kept.get(key)![method]!(...args);
    return method === "segment" ? Array.from(result as Intl.Segments, withoutInput) : result;
  };
}

/** Each segment holds the whole text, which as JSON would be repeated. */
function withoutInput({ segment, index, isWordLike }: Intl.SegmentData): object {
  return { segment, index, isWordLike };
}
