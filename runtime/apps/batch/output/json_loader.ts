/**
 * What Hugging Face's `datasets` does to JSON. It parses with pandas, which rounds floats and rejects integers of more
 * than 64 bits, and then with pyarrow, which rejects a line of more than 1 MB and takes text such as 2024-01-31 for a time.
 */

import { exceedsBytes } from "../../../lib/limits.ts";
import { MAX_LOADABLE_BYTES, type Trajectory } from "./trajectory.ts";

export const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
export const TIME = /^\d{4}-\d\d-\d\d(?:[T ][\d:]+(?:Z|[+-][\d:]+)?)?$/;
const NUMBER = /^-?(\d+)(?:\.(\d+))?(?:e([+-]?\d+))?$/i;

/** The powers of ten that C's `pow` does not round to the nearest float. */
const INEXACT_POWERS = [23, 210];
const [MIN_INTEGER, MAX_INTEGER] = [-(2n ** 63n), 2n ** 64n - 1n];

/** Before pyarrow sees a line, pandas has written it again. That escapes `/` and all but ASCII, and so lengthens it. */
const ESCAPED = /[/\u0080-\uffff]/g;
const MAX_GROWTH = 6;

/** Whether `datasets` gets every value of this line back unchanged, if it reads the line as JSON. */
export function loadsExactly(trajectory: Trajectory, line: string): boolean {
  const { id, answer, metadata, reward, rewards, row, messages, tools, atif, sampled_tokens } = trajectory;
  const logprobs = sampled_tokens.flatMap(({ logprobs }) => logprobs);

  return !isTooLong(line) && ![id, answer, metadata.model].some((text) => TIME.test(text)) &&
    [reward ?? 0, ...logprobs].every(isShortFloat) && everyNumber([rewards, row, messages, tools, atif], isExact);
}

/**
 * The same JSON, spelled so that pandas reads its numbers exactly: 0.7 would come back as 0.7000000000000001. No
 * spelling helps an integer of more than 64 bits, which becomes a string of its digits.
 */
export function forPandas(json: string): string {
  return json.replace(STRING_OR_NUMBER, (token) => {
    if (token.startsWith('"')) return token;
    if (/^-?\d+$/.test(token)) return token.length < 19 || fitsInteger(BigInt(token)) ? token : `"${token}"`;

    const value = Number(token);
    if (!Number.isFinite(value) || Object.is(pandasFloat(token), value)) return token;
    return spellingsOf(value).find((text) => Number(text) === value && pandasFloat(text) === value) ??
      value.toExponential();
  });
}

function isTooLong(line: string): boolean {
  if (line.length * MAX_GROWTH < MAX_LOADABLE_BYTES) return false;

  // A `json` column is then a string, in which each quote and backslash is escaped once more.
  const escapes = line.length - line.replace(/["\\]/g, "").length;
  return exceedsBytes(line, MAX_LOADABLE_BYTES) ||
    line.replace(ESCAPED, (char) => char === "/" ? "...." : ".......").length + escapes > MAX_LOADABLE_BYTES;
}

function everyNumber(value: unknown, test: (number: number | bigint) => boolean): boolean {
  if (typeof value === "number" || typeof value === "bigint") return test(value);
  return typeof value !== "object" || value === null || Object.values(value).every((item) => everyNumber(item, test));
}

function isExact(value: number | bigint): boolean {
  if (typeof value === "bigint") return fitsInteger(value);
  return Number.isSafeInteger(value) || (isShortFloat(value) && pandasFloat(String(value)) === value);
}

function fitsInteger(value: bigint): boolean {
  return value >= MIN_INTEGER && value <= MAX_INTEGER;
}

/** pandas writes ten decimals. */
function isShortFloat(value: number): boolean {
  return Math.abs(value) < 1e4 && Number(value.toFixed(10)) === value;
}

/** The arithmetic by which pandas parses a float. It is NaN where that overflows, or cannot be predicted. */
function pandasFloat(text: string): number {
  const [, whole = "", decimals = "", exponent = "0"] = NUMBER.exec(text) ?? [];
  const fraction = decimals.slice(0, 15);
  if (whole.length > 18 || INEXACT_POWERS.includes(Number(exponent))) return NaN;

  const size = (Number(whole) + Number(fraction) * Number(`1e-${fraction.length}`)) * Number(`1e${Number(exponent)}`);
  return text.startsWith("-") ? -size : size;
}

/** Ways to write a float: with more and more digits, and with the point after each of them. */
function* spellingsOf(value: number): Generator<string> {
  for (let precision = 1; precision <= 25; precision++) {
    const [mantissa = "", exponent] = Math.abs(value).toExponential(precision - 1).split("e");
    if (Number(`${mantissa}e${exponent}`) !== Math.abs(value)) continue;

    const digits = mantissa.replace(".", "");
    for (let point = 1; point <= precision; point++) {
      const number = [digits.slice(0, point), digits.slice(point)].filter(Boolean).join(".");
      yield `${value < 0 ? "-" : ""}${number}e${Number(exponent) - point + 1}`;
    }
  }
}
