import { Buffer } from "node:buffer";
import {
  BYTE_ORDER_MARKS,
  type Encoding,
  type NamedEncoding,
  type StrictDecoder,
  unicodeDecoder,
} from "../../runtime/lib/encoding.ts";
import { ToolError } from "../../runtime/lib/errors.ts";

export const BOM = "\uFEFF";

const UNICODE_NAME = /^utf(?:8|(16|32)(le|be)?)(bom|sig)?$/;

/** iconv-lite knows these, but they are not character sets, or are Unicode by a name that skips our checks. */
const NOT_LEGACY = /^(base64|hex|ucs|utf(?!7)|unicode11utf8|cesu8)/;

/** Understands the spellings of Python, iconv and the web, such as "utf-8-sig", "UTF_16_LE" and "cp1252". */
export async function parseEncoding(name: string): Promise<NamedEncoding> {
  const bare = name.toLowerCase().replace(/[^a-z\d]/g, "");

  const [unicode, bits, order, mark] = UNICODE_NAME.exec(bare) ?? [];
  if (unicode) {
    if (!bits) return { charset: "utf-8", bom: mark !== undefined };
    if (!order) return { charset: `utf-${bits}le`, bom: true, anyByteOrder: true };
    return { charset: `utf-${bits}${order}`, bom: mark !== undefined };
  }

  const iconv = await loadIconv();
  const charset = name.toLowerCase();
  if (!NOT_LEGACY.test(bare) && !(bare in Object.prototype) && iconv.encodingExists(bare)) {
    return { charset, bom: false };
  }

  throw new ToolError(
    "invalid_arguments",
    `encoding: "${name}" is not a known character set. Try utf-8, utf-8-bom, utf-16le, windows-1252, gbk or shift_jis.`,
  );
}

/** The name that `parseEncoding` turns back into this encoding. */
export function encodingName({ charset, bom }: Encoding): string {
  return bom ? `${charset}-bom` : charset;
}

export function isBase64(name: string | undefined): boolean {
  return name?.toLowerCase() === "base64";
}

async function loadIconv() {
  return (await import("iconv-lite")).default;
}

/** A byte order mark comes out as U+FEFF. */
export async function strictDecoder(charset: string): Promise<StrictDecoder> {
  if (BYTE_ORDER_MARKS.has(charset)) return unicodeDecoder(charset);

  const decoder = (await loadIconv()).getDecoder(charset, { stripBOM: false });
  return (chunk, isLast) => {
    let text = decoder.write(Buffer.from(chunk));
    if (isLast) text += decoder.end() ?? "";

    if (text.includes("\uFFFD")) throw new TypeError(`The bytes are not ${charset}.`);
    return text;
  };
}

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

/** The first invalid byte is the first that changes when the text is decoded leniently and encoded again. */
function firstBadLine(bytes: Uint8Array): number {
  const mended = new TextEncoder().encode(new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes));

  let line = 1;
  for (let at = 0; at < bytes.length && bytes[at] === mended[at]; at++) {
    if (bytes[at] === 0x0a) line++;
  }
  return line;
}

/** Encodes `text`. It throws for a character that the encoding cannot represent, where iconv-lite would write "?". */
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
