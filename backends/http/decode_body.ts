import sniffHtmlEncoding from "html-encoding-sniffer";

/** The sniffer gives this back when nothing declares an encoding. */
const UNDECLARED = "undeclared";

const SAMPLE_BYTES = 64 * 1024;

/** Such as `text/html`, or "" if the server gave none. */
export function mediaTypeOf(contentType: string): string {
  return contentType.split(";", 1)[0]!.trim().toLowerCase();
}

export function isTextType(mediaType: string): boolean {
  return /^text\/|[/+](json|xml|yaml|toml|x-ndjson|jsonl|javascript|x-www-form-urlencoded|x-sh|sql|csv)$/.test(
    mediaType,
  );
}

/** A body as text: by its byte order mark, else the header, else what markup says of itself, else by its looks. */
export async function decodeBody(bytes: Uint8Array, contentType: string): Promise<string> {
  const isMarkup = /^$|html|xml/.test(mediaTypeOf(contentType));
  const head = new TextDecoder("latin1").decode(bytes.subarray(0, 200));
  const [, inProlog] = /^<\?xml[^>]+encoding=["']([\w.:-]+)/.exec(head) ?? [];
  const [, inHeader = inProlog] = /;\s*charset\s*=\s*["']?([\w.:-]+)/i.exec(contentType) ?? [];

  const options = { xml: false, transportLayerEncodingLabel: inHeader, defaultEncoding: UNDECLARED };
  const declared = sniffHtmlEncoding(isMarkup ? bytes : bytes.subarray(0, 3), options);
  const decoder = decoderFor(declared) ?? (isMarkup ? decoderFor(declaredLate(bytes)) : undefined);
  return decoder?.decode(bytes) ?? await decodeUndeclared(bytes);
}

/** The text that is these very bytes in UTF-8, if there is one. */
export function exactUtf8(bytes: Uint8Array): string | undefined {
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

/** The sniffer reads only 1 KiB, but browsers also obey a `meta` that comes after a long script or comment. */
function declaredLate(bytes: Uint8Array): string {
  const start = new TextDecoder("latin1").decode(bytes.subarray(0, SAMPLE_BYTES)).search(/<meta[^>]{1,99}charset/i);
  if (start === -1) return UNDECLARED;
  return sniffHtmlEncoding(bytes.subarray(start), { xml: false, defaultEncoding: UNDECLARED });
}

async function decodeUndeclared(bytes: Uint8Array): Promise<string> {
  const text = exactUtf8(bytes);
  if (text !== undefined) return text;

  // A few damaged bytes do not make UTF-8 another charset.
  const lenient = new TextDecoder().decode(bytes);
  const beyondAscii = lenient.replace(/[^\x80-\uffff]+/g, "");
  if (beyondAscii.replaceAll("\ufffd", "").length >= 0.8 * beyondAscii.length) return lenient;

  // A page's head can be long and all ASCII, which says nothing.
  const start = Math.max(0, bytes.findIndex((byte) => byte > 0x7f) - 100);
  const guesses = (await import("chardet")).analyse(bytes.subarray(start, start + SAMPLE_BYTES));
  const decoder = guesses.map(({ name }) => decoderFor(name)).find(Boolean) ?? new TextDecoder("windows-1252");
  return decoder.decode(bytes);
}

function decoderFor(label: string): TextDecoder | undefined {
  try {
    return new TextDecoder(label);
  } catch {
    return undefined;
  }
}
