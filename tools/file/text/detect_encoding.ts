import { BYTE_ORDER_MARKS, type Encoding, type NamedEncoding, UTF8 } from "./encoding.ts";
import { unicodeDecoder } from "./strict_decoder.ts";

/** As much as git looks at. A multiple of four, to end between UTF-32 characters. */
const SAMPLE_BYTES = 8000;

/** UTF-16 in Greek, Cyrillic or Arabic has a control byte in every character; text has far fewer. */
const MAX_CONTROL_SHARE = 0.4;

const WIDE_CHARSETS = ["utf-32le", "utf-32be", "utf-16le", "utf-16be"];

export interface DetectedEncoding extends Encoding {
  /** Whether nothing but the pattern of zero bytes says so. The caller must then be told. */
  inferred?: boolean;
}

/**
 * The encoding of a file that starts with `head`, or nothing if it is binary. A byte order mark decides, then the
 * caller's word. Legacy encodings are never guessed: such a file is taken for UTF-8, and fails to decode.
 */
export function detectEncoding(head: Uint8Array, named?: NamedEncoding): DetectedEncoding | undefined {
  for (const [charset, mark] of BYTE_ORDER_MARKS) {
    if (mark.every((byte, at) => head[at] === byte)) return { charset, bom: true };
  }
  if (named && !named.anyByteOrder) return { charset: named.charset, bom: false };

  const sample = head.subarray(0, SAMPLE_BYTES);
  if (!named && !looksBinary(sample)) return UTF8;

  const candidates = WIDE_CHARSETS.filter((charset) => !named || charset.startsWith(named.charset.slice(0, -2)));
  const charset = candidates.find((candidate) => isMostlyAscii(sample, candidate));
  if (charset) return { charset, bom: false, inferred: true };

  return named && { charset: named.charset, bom: false, inferred: true };
}

function looksBinary(sample: Uint8Array): boolean {
  let controls = 0;
  for (let at = 0; at < sample.length; at++) {
    if (isControl(sample[at] ?? 0)) controls++;
  }

  if (controls === 0) return false;
  if (sample.includes(0) || controls > sample.length * MAX_CONTROL_SHARE) return true;
  return decodeSample(sample, "utf-8") === undefined;
}

/** Leaves out the codes that text does hold: bell to carriage return, DOS's end of file, escape and the separators. */
function isControl(code: number): boolean {
  return code < 0x07 || (code > 0x0d && code < 0x1a);
}

function isMostlyAscii(sample: Uint8Array, charset: string): boolean {
  const codes = Array.from(decodeSample(sample, charset) ?? "", (char) => char.charCodeAt(0));
  const ascii = codes.filter((code) => code < 0x7f).length;
  return ascii >= 2 && ascii > codes.length / 2 && !codes.some(isControl);
}

function decodeSample(sample: Uint8Array, charset: string): string | undefined {
  try {
    return unicodeDecoder(charset)(sample, sample.length < SAMPLE_BYTES);
  } catch {
    return undefined;
  }
}
