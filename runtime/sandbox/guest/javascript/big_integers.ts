/**
 * QuickJS's JSON cannot read or write an integer beyond 2^53, and cannot write -0. Such numbers enter and leave QuickJS
 * as tagged strings. The tag is random, so no data can be mistaken for one.
 */

const LONG_NUMBER = /\d{16}/;

export const BIG_TAG: string = `big-${crypto.randomUUID()}:`;
const TAGGED = new RegExp(`"${BIG_TAG}([-+.e\\d]+)"`, "g");

export function tagIntegers(json: string): string {
  if (!LONG_NUMBER.test(json)) return json;

  return JSON.stringify(JSON.parse(json, (_key, value: unknown, { source = "" }: { source?: string } = {}) => {
    if (Object.is(value, -0)) return `${BIG_TAG}-0.0`;

    const isBig = typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source);
    return isBig ? BIG_TAG + source : value;
  }));
}

export function untagIntegers(json: string): string {
  return json.replace(TAGGED, "$1");
}
