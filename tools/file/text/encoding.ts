import type { Encoding, NamedEncoding } from "../../../backends/machine/files/unicode.ts";
import { ToolError } from "../../../runtime/lib/errors.ts";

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

export async function loadIconv() {
  return (await import("iconv-lite")).default;
}
