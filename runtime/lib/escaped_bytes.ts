/**
 * Encodes any bytes as a string, like Python's "surrogateescape": U+DC80 to U+DCFF stand for the bytes 0x80 to 0xFF.
 * Unlike base64, this keeps text readable to the policy, to approvers and to secret masking.
 */

const ESCAPE_BASE = 0xdc00;
const ESCAPED_BYTE = /[\udc80-\udcff]/gu;

/** `String.fromCharCode` accepts a limited number of arguments. */
const CHUNK_BYTES = 8192;

export function escapeBytes(bytes: Uint8Array): string {
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    return escapeAllButAscii(bytes);
  }
}

export function unescapeBytes(text: string): Uint8Array {
  const encoder = new TextEncoder();
  if (text.isWellFormed()) return encoder.encode(text);

  const bytes = new Uint8Array(3 * text.length);
  let length = 0;
  let from = 0;

  for (const { index } of text.matchAll(ESCAPED_BYTE)) {
    if (index > from) length += encoder.encodeInto(text.slice(from, index), bytes.subarray(length)).written;
    bytes[length++] = text.charCodeAt(index) - ESCAPE_BASE;
    from = index + 1;
  }

  length += encoder.encodeInto(text.slice(from), bytes.subarray(length)).written;
  return bytes.subarray(0, length);
}

function escapeAllButAscii(bytes: Uint8Array): string {
  const units = new Uint16Array(bytes).map((byte) => byte < 0x80 ? byte : ESCAPE_BASE + byte);
  let text = "";

  for (let at = 0; at < units.length; at += CHUNK_BYTES) {
    text += String.fromCharCode(...units.subarray(at, at + CHUNK_BYTES));
  }
  return text;
}

/** Matches text in which each byte is one character. */
const UTF8_SEQUENCE = /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g;

const pathDecoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** Escapes only the bytes that are not UTF-8, so that a folder's name reads the same in every path below it. */
export function escapePath(bytes: Uint8Array): string {
  const text = pathDecoder.decode(bytes);
  if (!text.includes("\ufffd")) return text;

  return String.fromCharCode(...bytes).replace(
    UTF8_SEQUENCE,
    (sequence) => escapeBytes(Uint8Array.from(sequence, (char) => char.charCodeAt(0))),
  );
}
