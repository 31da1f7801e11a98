/** The third argument of a reviver of `JSON.parse`. It has the text of a value, such as all the digits of a number. */

export type Reviver = (this: unknown, key: string, value: unknown, context?: { source?: string }) => unknown;

/** A key with its colon, or a value other than an array or object. */
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"(\s*:)?|[^\s,[\]{}"]+/g;

/** `parsed` is the value of `text`. */
export function revive(parsed: unknown, text: string, reviver: Reviver): unknown {
  const sources = JSON.parse(text.replace(TOKEN, (token, colon) => colon ? token : JSON.stringify(token)));

  function visit(holder: Record<string, unknown>, key: string, source: unknown): unknown {
    const value = holder[key];

    if (typeof value !== "object" || value === null) {
      const isUnchanged = typeof source === "string" && Object.is(JSON.parse(source), value);
      return reviver.call(holder, key, value, isUnchanged ? { source } : {});
    }

    for (const name of Object.keys(value)) {
      const revived = visit(value as typeof holder, name, Object(source)[name]);
      if (revived === undefined) Reflect.deleteProperty(value, name);
      else Reflect.set(value, name, revived);
    }
    return reviver.call(holder, key, value, {});
  }
  return visit({ "": parsed }, "", sources);
}
