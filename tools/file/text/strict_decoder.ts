import { type StrictDecoder, unicodeDecoder } from "../../../backends/machine/files/unicode.ts";
import { loadIconv } from "./encoding.ts";

/** A byte order mark comes out as U+FEFF. */
export async function strictDecoder(charset: string): Promise<StrictDecoder> {
  return /^utf-(8|16|32)/.test(charset) ? unicodeDecoder(charset) : await legacyDecoder(charset);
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
