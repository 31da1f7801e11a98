/** Tells a file's type from its first bytes, since names and headers are often wrong. */

const HEAD_BYTES = 1024;

/** The types that both the OpenAI and the Anthropic API accept. */
const IMAGES = {
  // deno-lint-ignore no-control-regex
  "image/png": /^\x89PNG\r\n\x1a\n/,
  "image/jpeg": /^\xff\xd8\xff/,
  "image/gif": /^GIF8[79]a/,
  "image/webp": /^RIFF.{4}WEBP/s,
};

const SIGNATURES = Object.entries({
  ...IMAGES,
  "image/bmp": /^BM.{4}\0{4}/s,
  "image/tiff": /^(II\*\0|MM\0\*)/,
  "image/heif": /^.{4}ftyp(hei|hev|mif|avi)/s,
  "application/pdf": /^%PDF-/,
  "audio/wav": /^RIFF.{4}WAVE/s,
  // deno-lint-ignore no-control-regex
  "audio/mpeg": /^(ID3[\x02-\x04]|\xff[\xe2\xe3\xf2\xf3\xfa\xfb])/,
  "audio/ogg": /^OggS\0/,
});

/** The first bytes, one character for each. */
export function headOf(bytes: Uint8Array): string {
  return String.fromCharCode(...bytes.subarray(0, HEAD_BYTES));
}

/** The type of a binary file, if it is a known one. */
export function sniffMediaType(bytes: Uint8Array): string | undefined {
  const head = headOf(bytes);
  return SIGNATURES.find(([, signature]) => signature.test(head))?.[0];
}

export function isModelImage(mediaType: string): boolean {
  return Object.hasOwn(IMAGES, mediaType);
}
