import { ToolError } from "../../runtime/lib/errors.ts";

const HEAD_BYTES = 1024;

/** The types that the models of both API modes take. */
// deno-lint-ignore no-control-regex
const TAKEN = { png: /^\x89PNG\r\n\x1a\n/, jpeg: /^\xff\xd8\xff/, gif: /^GIF8[79]a/, webp: /^RIFF.{4}WEBP/s };

const TO_CONVERT = {
  "a BMP image": /^BM.{4}\0{4}/s,
  "a TIFF image": /^(II\*\0|MM\0\*)/,
  "a HEIC or AVIF image": /^.{4}ftyp(hei|hev|mif|avi)/s,
  "a PDF document": /^%PDF-/,
};

/** An image's type by its first bytes, since names and headers are often wrong. `name` starts a refusal. */
export function mediaTypeOf(bytes: Uint8Array, name: string): string {
  const head = String.fromCharCode(...bytes.subarray(0, HEAD_BYTES));
  const among = (kinds: Record<string, RegExp>) => Object.keys(kinds).find((kind) => kinds[kind]!.test(head));
  const refusal = (what: string) => new ToolError("invalid_arguments", `${name} is ${what}`);

  const taken = among(TAKEN);
  if (taken) return `image/${taken}`;

  if (bytes.length === 0) throw refusal("empty.");
  if (/<(!doctype )?html/i.test(head)) throw refusal("a web page. Give the address of the image itself.");

  const other = among({ ...TO_CONVERT, "an SVG drawing": /<svg[\s>]/ });
  throw refusal(other ? `${other}. Convert it to PNG or JPEG first.` : "not a PNG, JPEG, GIF or WebP image.");
}
