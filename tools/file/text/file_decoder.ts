import type { Encoding, StrictDecoder } from "../../../backends/machine/files/unicode.ts";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { BOM } from "./encoding.ts";
import { strictDecoder } from "./strict_decoder.ts";

/** Decodes the file called `name` from its start, leaving out its byte order mark. A failure says what to pass. */
export async function fileDecoder(name: string, encoding: Encoding): Promise<StrictDecoder> {
  const decode = await strictDecoder(encoding.charset);
  let isFirst = true;

  return (chunk, isLast) => {
    try {
      const text = decode(chunk, isLast);
      return isFirst && encoding.bom ? text.slice(BOM.length) : text;
    } catch (error) {
      if (!(error instanceof TypeError)) throw error;
      throw undecodable(name, encoding, isFirst && encoding.charset === "utf-8" ? firstBadLine(chunk) : undefined);
    } finally {
      isFirst = false;
    }
  };
}

function undecodable(name: string, { charset, bom }: Encoding, line: number | undefined): ToolError {
  const problem = `${name} is not valid ${charset.toUpperCase()}${line ? ` (see line ${line})` : ""}`;
  const bytes = `read_file with encoding "base64" gives its bytes.`;
  if (bom) return new ToolError("failed", `${problem}, though its byte order mark says so. It is damaged: ${bytes}`);

  const examples = `"windows-1252" (Western), "windows-1251" (Cyrillic), "gbk", "shift_jis" or "utf-16le"`;
  return new ToolError("failed", `${problem}. Name its character set in the encoding argument: ${examples}. ${bytes}`);
}

/** The first byte that does not survive a lenient decoding is the bad one. */
function firstBadLine(bytes: Uint8Array): number {
  const mended = new TextEncoder().encode(new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes));

  let line = 1;
  for (let at = 0; at < bytes.length && bytes[at] === mended[at]; at++) {
    if (bytes[at] === 0x0a) line++;
  }
  return line;
}
