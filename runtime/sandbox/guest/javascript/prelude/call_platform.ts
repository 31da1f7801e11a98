import type { Platform } from "../platform.ts";
import { DOMException } from "./errors.ts";
import { type Answer, host } from "./natives.ts";

const { parse, stringify } = JSON;
const ERRORS: Record<string, ErrorConstructor> = { TypeError, RangeError, SyntaxError, Error };

/** Calls a function of `platform.ts` in the V8 that hosts QuickJS, and rethrows its errors. */
export function callPlatform<Name extends keyof Platform>(
  name: Name,
  ...args: Parameters<Platform[Name]>
): ReturnType<Platform[Name]> {
  const [first, ...rest] = args;
  const answer = first instanceof Uint8Array
    ? host.platform(name, stringify(rest), new Uint8Array(first).buffer)
    : host.platform(name, stringify(args));

  const { value, error }: Answer = typeof answer === "string" ? parse(answer) : { value: new Uint8Array(answer) };
  if (!error) return value as ReturnType<Platform[Name]>;

  const Kind = ERRORS[error.name];
  if (!Kind) throw new DOMException(error.message, error.name);
  throw Object.assign(
    new Kind(error.message),
    error.errno ? { errno: error.errno } : {},
    error.code ? { code: error.code } : {},
  );
}
