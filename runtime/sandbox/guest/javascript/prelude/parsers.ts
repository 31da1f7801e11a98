/** QuickJS reads dates by other rules than Node, and does not say where JSON is wrong. V8 is asked in those cases. */

import { define } from "./built_ins.ts";
import { callPlatform } from "./call_platform.ts";
import type * as JsonSource from "./modules/json_source.ts";
import { load } from "./natives.ts";
import { env } from "./node/environment.ts";
import { currentRun } from "./outcome.ts";

/** The common forms of ISO 8601, which both engines read alike. */
const ISO_DAY = String.raw`\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])`;
const ISO_TIME = String.raw`T(?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d{3})?)?(?:Z|[+-][01]\d:[0-5]\d)?`;
const ISO_DATE = new RegExp(`^${ISO_DAY}(?:${ISO_TIME})?$`);

const EngineDate = Date;
const { parse: parseIso, prototype } = Date;
const { parse: parseJson } = JSON;
const { construct } = Reflect;

function parseDate(given: unknown): number {
  const text = String(given);
  if (ISO_DATE.test(text)) return parseIso(text);

  const parsed = callPlatform("parseDate", text);
  return Array.isArray(parsed) ? new EngineDate(...parsed).getTime() : parsed ?? NaN;
}

function NodeDate(...args: unknown[]): unknown {
  if (!new.target) return String(new EngineDate());

  if (args.length === 1 && typeof args[0] === "string") args[0] = parseDate(args[0]);
  return construct(EngineDate, args, new.target);
}

Object.defineProperties(NodeDate, { name: { value: "Date" }, length: { value: 7 }, prototype: { value: prototype } });
define(NodeDate, { now: Date.now, UTC: Date.UTC, parse: parseDate });
define(prototype, { constructor: NodeDate });
define(globalThis, { Date: NodeDate });

/** `Intl` is slow, and a script may use many dates as keys. */
const zoneNames = new Map<string, string>();

function zoneNameOf(date: Date): string {
  const key = `${currentRun()} ${env.TZ} ${date.getFullYear()} ${date.getTimezoneOffset()}`;

  if (!zoneNames.has(key)) zoneNames.set(key, callPlatform("zoneNameAt", date.getTime()));
  return zoneNames.get(key)!;
}

// Node ends these with the name of the time zone.
for (const method of ["toString", "toTimeString"] as const) {
  const format = prototype[method];

  define(prototype, {
    [method](this: Date): string {
      const text = format.call(this);
      return Number.isNaN(this.getTime()) ? text : `${text} (${zoneNameOf(this)})`;
    },
  });
}

define(JSON, {
  parse(text: string, reviver?: JsonSource.Reviver): unknown {
    try {
      if (typeof reviver !== "function" || reviver.length === 2) return parseJson(text, reviver);
      return load<typeof JsonSource>("modules/json_source.ts").revive(parseJson(text), String(text), reviver);
    } catch (error) {
      if (error instanceof SyntaxError) error.message = callPlatform("jsonErrorOf", String(text)) ?? error.message;
      throw error;
    }
  },
});
