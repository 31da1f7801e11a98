import { callPlatform } from "../call_platform.ts";
import { machine } from "../natives.ts";

/** The sandbox cannot see the terminal's `PATH`. A program gets that in place of this one. */
export const PLACEHOLDER_PATH = "/usr/local/bin:/usr/bin:/bin";

const variables: Record<string | symbol, string> = {};

/** `process.env`. As in Node, its values are strings, and `TZ` sets the local time zone. */
export const env: Record<string, string> = new Proxy(variables, {
  set(_variables, name, value) {
    variables[name] = `${value}`;
    if (name === "TZ") applyZone();
    return true;
  },

  deleteProperty(_variables, name) {
    delete variables[name];
    if (name === "TZ") applyZone();
    return true;
  },
});

/** A program gets the terminal's values of these, unless the script changes them. */
export function startingVariables(): Record<string, string> {
  return { HOME: machine().home, PATH: PLACEHOLDER_PATH };
}

/** Each run starts in its own zone, but a session may have set another. */
export function restoreZone(): void {
  if (variables.TZ !== undefined) applyZone();
}

function applyZone(): void {
  callPlatform("setTimeZone", variables.TZ ?? null);
}
