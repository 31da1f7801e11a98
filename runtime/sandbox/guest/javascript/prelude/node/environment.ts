import { callPlatform } from "../call_platform.ts";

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

/** Each run starts in its own zone, but a session may have set another. */
export function restoreZone(): void {
  if (variables.TZ !== undefined) applyZone();
}

function applyZone(): void {
  callPlatform("setTimeZone", variables.TZ ?? null);
}
