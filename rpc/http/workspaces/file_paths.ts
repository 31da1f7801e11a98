/** The paths that clients send, as lists of names. */

import { ToolError } from "../../../runtime/lib/errors.ts";
import { escapePath, unescapeBytes } from "../../../runtime/lib/escaped_bytes.ts";

const MAX_NAME_BYTES = 255;
const MAX_PATH_BYTES = 2048;
const MAX_NAMES = 100;

/** `isNew` applies the limits on length, which a script's own files need not keep to. */
export function splitPath(path: string, { isNew }: { isNew: boolean }): string[] {
  const refuse = (problem: string) => {
    const shown = JSON.stringify(path.slice(0, 200).toWellFormed());
    return new ToolError("invalid_arguments", `The path ${shown} ${problem}.`);
  };

  if (path.includes("\0")) throw refuse("holds a NUL character, which no file's name can");
  if (path.startsWith("/")) throw refuse("is absolute. Give a path relative to the workspace");

  const names = path.split("/").filter((name) => name !== "" && name !== ".");
  if (names.includes("..")) throw refuse('has "..", which could leave the workspace. Give the path without it');
  if (names.length === 0 || (isNew && /\/\.?$/.test(path))) throw refuse("names no file. End it with a file's name");

  if (names.some((name) => unescapeBytes(name).length > MAX_NAME_BYTES)) {
    throw refuse(`has a name of more than ${MAX_NAME_BYTES} bytes`);
  }
  if (isNew && (names.length > MAX_NAMES || unescapeBytes(path).length > MAX_PATH_BYTES)) {
    throw refuse(`has more than ${MAX_NAMES} parts or ${MAX_PATH_BYTES} bytes`);
  }
  return names;
}

/** The path after `/files/` in a URL, decoded exactly once. The router's own decoding would lose bytes that are not UTF-8. */
export function pathInUrl(url: string): string {
  const encoded = url.replace(/[?#].*/s, "").split("/").slice(7).join("/");
  if (/%(?![\da-f]{2})/i.test(encoded)) {
    throw new ToolError("invalid_arguments", "The path is not percent-encoded correctly. Write a % in a name as %25.");
  }
  return encoded.replace(/(%[\da-f]{2})+/gi, (run) => escapePath(Uint8Array.fromHex(run.replaceAll("%", ""))));
}
