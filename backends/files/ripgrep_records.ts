const NUL = 0x00;
const LINE_FEED = 0x0a;

/** ripgrep prints these notices between records, with no NUL to end them. */
const BINARY_NOTICES = /^.*: (binary file matches|WARNING: stopped searching binary file)[^\n]*\n/s;

/** A path ends at a NUL, as it may hold a line feed. */
export type RecordShape = "path" | "path and line";

/** Gives a function that takes the output of `rg --null` chunk by chunk, and calls `visit` for each record. */
export function ripgrepRecords(
  shape: RecordShape,
  visit: (path: string, line: string) => void,
): (chunk: Uint8Array) => void {
  const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
  let pending = new Uint8Array(0);

  /** Bytes that are not UTF-8 are shown as `\xE9`, since their encoding is not known. */
  function decode(bytes: Uint8Array): string {
    try {
      return decoder.decode(bytes);
    } catch {
      return Array.from(bytes, showByte).join("");
    }
  }

  return (chunk) => {
    const bytes = new Uint8Array(pending.length + chunk.length);
    bytes.set(pending);
    bytes.set(chunk, pending.length);

    let start = 0;
    while (true) {
      const pathEnd = bytes.indexOf(NUL, start);
      const end = shape === "path" ? pathEnd : bytes.indexOf(LINE_FEED, pathEnd);
      if (pathEnd === -1 || end === -1) break;

      const path = decode(bytes.subarray(start, pathEnd)).replace(BINARY_NOTICES, "");
      visit(path, decode(bytes.subarray(pathEnd + 1, end)).replace(/\r$/, ""));
      start = end + 1;
    }
    pending = bytes.subarray(start);
  };
}

function showByte(byte: number): string {
  return byte < 0x80 ? String.fromCharCode(byte) : `\\x${byte.toString(16).toUpperCase()}`;
}
