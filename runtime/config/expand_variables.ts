import type { Environment } from "../lib/environment.ts";
import { isRecord } from "../lib/json.ts";
import { expandHome } from "../lib/paths.ts";
import type { KeyPath } from "./key_path.ts";

/** These hold patterns and shell commands, where `$` and `~` must stay as written. */
const LITERAL_SECTIONS: ReadonlySet<unknown> = new Set(["approval", "approvals", "command_allowlist"]);

/** `${NAME}`, `${env:NAME}` and `${NAME:-default}`. An editor's `${input:name}` matches too, to be reported as unset. */
const BRACED = /\$\{(?:env:)?(input:[\w.-]+|[A-Za-z_]\w*)(?::-((?:[^{}]|\{[^{}]*\})*))?\}/g;
const BRACED_OR_BARE = new RegExp(`${BRACED.source}|\\$([A-Za-z_]\\w*)`, "g");
const PATH_KEY = /(^|_)(cwd|dir|path|file|bind|volume)s?$/;
const PATH_VALUE = /^(~|\.{0,2}|\$\w+|\$\{(env:)?\w+(:-[^{}]*)?\})\//;

export interface UnsetVariable {
  path: KeyPath;
  name: string;
}

/** A copy of the settings with variables expanded once. A variable that is not set stays as written. */
export function expandVariables(
  settings: unknown,
  env: Environment,
): { expanded: unknown; unset: UnsetVariable[] } {
  const unset: UnsetVariable[] = [];

  function expand(value: unknown, path: KeyPath): unknown {
    if (Array.isArray(value)) return value.map((item, index) => expand(item, [...path, index]));
    if (isRecord(value)) {
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, expand(item, [...path, key])]));
    }
    if (typeof value !== "string" || LITERAL_SECTIONS.has(path[0])) return value;

    const key = path.findLast((step) => typeof step === "string") ?? "";
    const isPathLike = PATH_VALUE.test(value) || PATH_KEY.test(key);
    if (!isPathLike) return substitute(value, BRACED, path);

    // This folder may be on another machine, where `~` means a different home.
    if (path.join(".") === "terminal.cwd") return substitute(value, BRACED_OR_BARE, path);
    return substitute(expandHome(value, "${HOME}"), BRACED_OR_BARE, path);
  }

  function substitute(text: string, pattern: RegExp, path: KeyPath): string {
    return text.replace(pattern, (written, braced, fallback, bare) => {
      const name = braced ?? bare;
      const found = Object.hasOwn(env, name) ? env[name] : undefined;

      if (!found && fallback !== undefined) return substitute(fallback, pattern, path);
      if (found === undefined) unset.push({ path, name });
      return found ?? written;
    });
  }

  return { expanded: expand(settings, []), unset };
}
