import { Buffer } from "node:buffer";
import { ToolError } from "../../../../runtime/lib/errors.ts";
import { MIB } from "../../../../runtime/lib/limits.ts";
import type { RawPath } from "./search_folder.ts";

/** ripgrep cuts long lines, so only some other program would come near this. */
const MAX_RECORD_BYTES = 4 * MIB;

/** A path ends at a NUL, as it may hold a line feed. */
export type RecordShape = "path" | "path and line";

/**
 * Gives a function that takes the output of `rg --null ./` chunk by chunk, and calls `visit` for each record. Like the
 * path, the line has one character for each byte.
 */
export function ripgrepRecords(
  shape: RecordShape,
  visit: (path: RawPath, line: string) => void,
): (chunk: Uint8Array) => void {
  let pending = "";

  return (chunk) => {
    const text = pending + Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length).toString("latin1");

    let start = 0;
    while (true) {
      const pathEnd = text.indexOf("\0", start);
      const end = shape === "path" ? pathEnd : text.indexOf("\n", pathEnd);
      if (pathEnd === -1 || end === -1) break;

      visit(text.slice(start + "./".length, pathEnd), text.slice(pathEnd + 1, text[end - 1] === "\r" ? end - 1 : end));
      start = end + 1;
    }

    pending = text.slice(start);
    if (pending.length > MAX_RECORD_BYTES) throw new ToolError("failed", "rg printed something that is not a result.");
  };
}
