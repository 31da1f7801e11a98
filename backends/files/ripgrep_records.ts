import { MIB } from "../../runtime/limits.ts";
import { ToolError } from "../../runtime/tool_error.ts";

const NUL = 0x00;
const LINE_FEED = 0x0a;

/** ripgrep cuts long lines, so only some other program would come near this. */
const MAX_RECORD_BYTES = 4 * MIB;

const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

/** ripgrep prints these notices between records, with no NUL to end them. */
const BINARY_NOTICES = /^.*: (binary file matches|WARNING: stopped searching binary file)[^\n]*\n/s;

/** A path ends at a NUL, as it may hold a line feed. */
export type RecordShape = "path" | "path and line";

/** Gives a function that takes the output of `rg --null` chunk by chunk, and calls `visit` for each record. */
export function ripgrepRecords(
  shape: RecordShape,
  visit: (path: string, line: string) => void,
): (chunk: Uint8Array) => void {
  let pending = new Uint8Array(0);

  return (chunk) => {
    const bytes = new Uint8Array(pending.length + chunk.length);
    bytes.set(pending);
    bytes.set(chunk, pending.length);

    let start = 0;
    while (true) {
      const pathEnd = bytes.indexOf(NUL, start);
      const end = shape === "path" ? pathEnd : bytes.indexOf(LINE_FEED, pathEnd);
      if (pathEnd === -1 || end === -1) break;

      const path = showBytes(bytes.subarray(start, pathEnd)).replace(BINARY_NOTICES, "");
      visit(path, showBytes(bytes.subarray(pathEnd + 1, end)).replace(/\r$/, ""));
      start = end + 1;
    }

    pending = bytes.subarray(start);
    if (pending.length > MAX_RECORD_BYTES) throw new ToolError("failed", "rg printed something that is not a result.");
  };
}

/** Bytes that are not UTF-8 are shown as `\xE9`, since their encoding is not known. */
export function showBytes(bytes: Uint8Array): string {
  try {
    return decoder.decode(bytes);
  } catch {
    return Array.from(bytes, showByte).join("");
  }
}

function showByte(byte: number): string {
  return byte < 0x80 ? String.fromCharCode(byte) : `\\x${byte.toString(16).toUpperCase()}`;
}
