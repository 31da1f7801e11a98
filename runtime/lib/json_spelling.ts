/**
 * What JSON text says and a JavaScript value cannot: that `2.0` is a float, and that the key "b" comes before "2025".
 * Python sees both. `parseJson` notes them on the array or object that holds them, and `stringifyJson` writes them out
 * again. The note is a private field, so equality, `structuredClone` and `JSON.stringify` do not see it. A copy lacks
 * it, so code that copies someone's data calls `keepSpelling`.
 */

export interface Spelling {
  /** By key or index, the text of each float that would otherwise be written as an integer or as `null`. */
  floats?: ReadonlyMap<string, string>;
  /** The order of the keys, if it is not JavaScript's, which puts whole numbers first and sorts them. */
  keys?: readonly string[];
}

/** A constructor that returns an object makes that object the `this` of its subclass. */
class Existing {
  constructor(target: object) {
    return target;
  }
}

/** A `WeakMap` would do the same, but is slow with a million entries. */
class Spelled extends Existing {
  #spelling?: Spelling;

  static get(target: object): Spelling | undefined {
    return #spelling in target ? target.#spelling : undefined;
  }

  static set(target: object, spelling: Spelling): void {
    (#spelling in target ? target : new Spelled(target)).#spelling = spelling;
  }
}

export const spellingOf: (container: object) => Spelling | undefined = Spelled.get;
export const setSpelling: (container: object, spelling: Spelling) => void = Spelled.set;

/** Gives a shallow copy the spelling of its original, and returns the copy. It may have gained, lost or changed keys. */
export function keepSpelling<Copy>(original: unknown, copy: Copy): Copy {
  const spelling = isContainer(original) && spellingOf(original);
  if (spelling && isContainer(copy)) setSpelling(copy, spelling);
  return copy;
}

/** Like `keepSpelling`, for a copy of any depth, such as a schema makes. */
export function keepSpellingDeep<Copy>(original: unknown, copy: Copy): Copy {
  if (original === copy || !isContainer(original) || !isContainer(copy)) return copy;

  for (const key of Object.keys(copy)) keepSpellingDeep(original[key], copy[key]);
  return keepSpelling(original, copy);
}

/** The text that a float was parsed from, if that was noted and the value has not changed since. */
export function floatText(container: object, key: string): string | undefined {
  const text = spellingOf(container)?.floats?.get(key);
  return text !== undefined && Object.is(Number(text), Reflect.get(container, key)) ? text : undefined;
}

/** The keys in the order of the text, and then any that were added. */
export function keysInOrder(record: object): string[] {
  const noted = spellingOf(record)?.keys?.filter((key) => Object.hasOwn(record, key));
  return noted ? [...new Set([...noted, ...Object.keys(record)])] : Object.keys(record);
}

/** Like `Object.fromEntries`, but `stringifyJson` writes the keys in the order given. */
export function fromOrderedEntries(
  entries: readonly (readonly [string, unknown])[],
  floats?: Spelling["floats"],
): Record<string, unknown> {
  const record = Object.fromEntries(entries);
  const isInOrder = Object.keys(record).every((key, at) => key === entries[at]![0]);

  if (floats || !isInOrder) setSpelling(record, { floats, keys: isInOrder ? undefined : entries.map(([key]) => key) });
  return record;
}

function isContainer(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null;
}
