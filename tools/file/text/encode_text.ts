import { BYTE_ORDER_MARKS, type Encoding } from "../../../backends/machine/files/unicode.ts";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { BOM, loadIconv } from "./encoding.ts";

/** The bytes of `text`. Refuses a character that the encoding cannot hold, where an encoder would write "?". */
export async function encodeText(text: string, { charset, bom }: Encoding): Promise<Uint8Array> {
  if (!text.isWellFormed()) {
    const found = describeAt(text, text.search(/\p{Surrogate}/u));
    throw new ToolError(
      "invalid_arguments",
      `The text has half of a surrogate pair, ${found}, which no encoding can hold. Remove it, or write base64.`,
    );
  }

  const marked = bom ? BOM + text : text;
  if (charset === "utf-8") return new TextEncoder().encode(marked);

  const iconv = await loadIconv();
  const bytes = iconv.encode(marked, charset, { addBOM: false });
  const readBack = BYTE_ORDER_MARKS.has(charset) ? text : iconv.decode(bytes, charset, { stripBOM: false });

  // Some character sets decode their unassigned bytes as U+FFFD, so that character only seems to survive.
  const lost = readBack === text ? -1 : firstDifference(text, readBack);
  const at = lost === -1 && !BYTE_ORDER_MARKS.has(charset) ? text.indexOf("\uFFFD") : lost;
  if (at === -1) return new Uint8Array(bytes);

  throw new ToolError(
    "invalid_arguments",
    `${charset} cannot hold ${describeAt(text, at)}. Remove that character, or write the file as utf-8.`,
  );
}

/** Whether `text` encodes to the bytes that it came from. Some legacy encodings spell one character in two ways. */
export async function keepsBytes(text: string, { charset }: Encoding, original: Uint8Array): Promise<boolean> {
  return (await loadIconv()).encode(text, charset, { addBOM: false }).equals(original);
}

function firstDifference(text: string, other: string): number {
  let at = 0;
  while (at < text.length - 1 && text[at] === other[at]) at++;
  return at;
}

function describeAt(text: string, index: number): string {
  const code = text.codePointAt(index) ?? 0;
  const line = text.slice(0, index).split("\n").length;
  const number = code.toString(16).toUpperCase().padStart(4, "0");
  return `${JSON.stringify(String.fromCodePoint(code))} (U+${number}) on line ${line}`;
}
