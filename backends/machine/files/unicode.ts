/** The Unicode encodings of a file: their marks, and strict decoders. */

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

/** Decodes a file chunk by chunk. Throws a `TypeError` rather than put U+FFFD in the place of bad bytes. */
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
