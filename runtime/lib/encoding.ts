/**
 * Turning a file's bytes into text. `TextDecoder` does the decoding. The rest is what the manual promises and it lacks:
 * UTF-32, Unicode without a byte order mark, and telling text from binary data.
 */

import { unlessThrown } from "./errors.ts";

export interface Encoding {
  /** One of the Unicode forms below, or a legacy name that iconv-lite knows. */
  charset: string;
  /** Whether the file starts with a byte order mark, which is no part of its text. */
  bom: boolean;
}

/** An encoding that a caller named. Plain "utf-16" and "utf-32" leave the byte order to the file. */
export interface NamedEncoding extends Encoding {
  anyByteOrder?: boolean;
}

export const UTF8: Encoding = { charset: "utf-8", bom: false };

/** The mark of UTF-32LE starts with that of UTF-16LE, so it is tried first. */
export const BYTE_ORDER_MARKS: ReadonlyMap<string, readonly number[]> = new Map([
  ["utf-8", [0xef, 0xbb, 0xbf]],
  ["utf-32le", [0xff, 0xfe, 0x00, 0x00]],
  ["utf-32be", [0x00, 0x00, 0xfe, 0xff]],
  ["utf-16le", [0xff, 0xfe]],
  ["utf-16be", [0xfe, 0xff]],
]);

/** Decodes a file chunk by chunk. It throws a `TypeError` on invalid bytes, and keeps a byte order mark as U+FEFF. */
export type StrictDecoder = (chunk: Uint8Array, isLast: boolean) => string;

export function unicodeDecoder(charset: string): StrictDecoder {
  if (charset.startsWith("utf-32")) return utf32Decoder(charset === "utf-32le");

  const decoder = new TextDecoder(charset, { fatal: true, ignoreBOM: true });
  return (chunk, isLast) => decoder.decode(chunk, { stream: !isLast });
}

/** Chunks must hold whole characters, as they do when their size is a multiple of four. */
function utf32Decoder(littleEndian: boolean): StrictDecoder {
  return (chunk) => {
    if (chunk.length % 4 !== 0) throw new TypeError("The text ends inside a character.");

    const view = new DataView(chunk.buffer, chunk.byteOffset, chunk.length);
    let text = "";

    for (let at = 0; at < chunk.length; at += 4) {
      const code = view.getUint32(at, littleEndian);
      if (code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) throw new TypeError(`${code} is not a character.`);
      text += String.fromCodePoint(code);
    }
    return text;
  };
}

/** The text that these bytes are in UTF-8, with any byte order mark; or `undefined` if they are not valid. */
export function exactUtf8(bytes: Uint8Array): string | undefined {
  return decodeOrUndefined(bytes, "utf-8", true);
}

/** How much of a file decides whether it is binary, as in git. It is a multiple of four, to suit UTF-32. */
export const SAMPLE_BYTES = 8000;

/** UTF-16 in Greek, Cyrillic or Arabic has a control byte in every character; text has far fewer. */
const MAX_CONTROL_SHARE = 0.4;

const WIDE_CHARSETS = ["utf-32le", "utf-32be", "utf-16le", "utf-16be"];

/** For ripgrep: the bytes that `isControl` is true of, other than NUL. */
export const CONTROL_BYTE_PATTERN = String.raw`[\x01-\x06\x0E-\x19]`;

export interface DetectedEncoding extends Encoding {
  /** Whether it was inferred from the pattern of zero bytes alone. Tools say so in a hint. */
  inferred?: boolean;
}

/**
 * The encoding of a file that starts with `head`, or `undefined` if it is binary. A byte order mark decides first, then
 * `named`. Legacy encodings are never guessed: such a file is treated as UTF-8, and fails to decode.
 */
export function detectEncoding(head: Uint8Array, named?: NamedEncoding): DetectedEncoding | undefined {
  const marked = markedCharset(head);
  if (marked) return { charset: marked, bom: true };
  if (named && !named.anyByteOrder) return { charset: named.charset, bom: false };

  const sample = head.subarray(0, SAMPLE_BYTES);
  if (!named && !looksBinary(sample)) return UTF8;

  const candidates = WIDE_CHARSETS.filter((charset) => !named || charset.startsWith(named.charset.slice(0, -2)));
  const charset = candidates.find((candidate) => isMostlyAscii(sample, candidate));
  if (charset) return { charset, bom: false, inferred: true };

  return named && { charset: named.charset, bom: false, inferred: true };
}

/** For a script or a config file. It starts with an ASCII character, so it need not be mostly ASCII. */
export function detectSourceCharset(head: Uint8Array): string | undefined {
  const unmarked = head[1] === 0 ? "utf-16le" : head[0] === 0 ? "utf-16be" : undefined;
  return detectEncoding(head)?.charset ?? unmarked;
}

/** Whether `detectEncoding` finds a file binary whatever follows these first bytes. */
export function isSurelyBinary(start: Uint8Array): boolean {
  if (!start.includes(0) || markedCharset(start)) return false;

  const view = new DataView(start.buffer, start.byteOffset, start.length);
  const rulesOut = (width: 2 | 4, littleEndian: boolean) => {
    for (let at = 0; at + width <= start.length; at += width) {
      const code = width === 2 ? view.getUint16(at, littleEndian) : view.getUint32(at, littleEndian);
      if (isControl(code) || code > 0x10ffff) return true;
    }
    return false;
  };
  return rulesOut(2, true) && rulesOut(2, false) && rulesOut(4, true) && rulesOut(4, false);
}

function markedCharset(head: Uint8Array): string | undefined {
  return BYTE_ORDER_MARKS.entries().find(([, mark]) => mark.every((byte, at) => head[at] === byte))?.[0];
}

function looksBinary(sample: Uint8Array): boolean {
  let controls = 0;
  for (let at = 0; at < sample.length; at++) {
    if (isControl(sample[at] ?? 0)) controls++;
  }

  if (controls === 0) return false;
  if (sample.includes(0) || controls > sample.length * MAX_CONTROL_SHARE) return true;
  return decodeOrUndefined(sample, "utf-8") === undefined;
}

/** Leaves out the codes that occur in text: bell to carriage return, DOS's end of file, escape and the separators. */
function isControl(code: number): boolean {
  return code < 0x07 || (code > 0x0d && code < 0x1a);
}

function isMostlyAscii(sample: Uint8Array, charset: string): boolean {
  const codes = Array.from(decodeOrUndefined(sample, charset) ?? "", (char) => char.charCodeAt(0));
  const ascii = codes.filter((code) => code < 0x7f).length;
  return ascii >= 2 && ascii > codes.length / 2 && !codes.some(isControl);
}

/** A full sample may end inside a character. */
function decodeOrUndefined(
  bytes: Uint8Array,
  charset: string,
  isLast = bytes.length < SAMPLE_BYTES,
): string | undefined {
  return unlessThrown(() => unicodeDecoder(charset)(bytes, isLast));
}
