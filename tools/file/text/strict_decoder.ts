import { loadIconv } from "./encoding.ts";

/** Decodes a file chunk by chunk. Throws a `TypeError` rather than put U+FFFD in the place of bad bytes. */
export type StrictDecoder = (chunk: Uint8Array, isLast: boolean) => string;

/** A byte order mark comes out as U+FEFF. */
export async function strictDecoder(charset: string): Promise<StrictDecoder> {
  return /^utf-(8|16|32)/.test(charset) ? unicodeDecoder(charset) : await legacyDecoder(charset);
}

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

async function legacyDecoder(charset: string): Promise<StrictDecoder> {
  const [iconv, { Buffer }] = await Promise.all([loadIconv(), import("node:buffer")]);
  const decoder = iconv.getDecoder(charset, { stripBOM: false });

  return (chunk, isLast) => {
    let text = decoder.write(Buffer.from(chunk));
    if (isLast) text += decoder.end() ?? "";

    if (text.includes("\uFFFD")) throw new TypeError(`The bytes are not ${charset}.`);
    return text;
  };
}
