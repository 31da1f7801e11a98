import { UsageError } from "./usage_error.ts";

/** The value of a flag that takes a whole number, if the flag was given. */
export function parseInteger(
  text: string | undefined,
  flag: string,
  { min, max }: { min: number; max: number },
): number | undefined {
  if (text === undefined) return undefined;
  if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);

  throw new UsageError(`${flag} takes a whole number from ${min} to ${max}, not "${text}".`);
}

/** The same, for a flag that counts something. */
export function parseCount(text: string | undefined, flag: string): number | undefined {
  return parseInteger(text, flag, { min: 1, max: 1_000_000_000 });
}
