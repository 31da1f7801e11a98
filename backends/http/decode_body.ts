import sniffHtmlEncoding from "html-encoding-sniffer";
import { exactUtf8 } from "../../runtime/lib/encoding.ts";
import { unlessThrown } from "../../runtime/lib/errors.ts";

/** The sniffer returns this when nothing declares an encoding. */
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

/** A body as text. The byte order mark decides, then the header, then the markup. Failing those, it guesses. */
export async function decodeBody(bytes: Uint8Array, contentType: string): Promise<string> {
  const isMarkup = /^$|html|xml/.test(mediaTypeOf(contentType));
  const [, transportLayerEncodingLabel] = /;\s*charset\s*=\s*["']?([\w.:-]+)/i.exec(contentType) ?? [];

  // Browsers also obey a `meta` tag that comes after a long script. In XML mode, the sniffer looks for no such tag.
  const mode = isMarkup ? { xml: false, maxPrescanBytes: SAMPLE_BYTES } : { xml: true };
  const declared = sniffHtmlEncoding(bytes, { ...mode, transportLayerEncodingLabel, defaultEncoding: UNDECLARED });
  return decoderFor(declared)?.decode(bytes) ?? exactUtf8(bytes) ?? (await guessDecoder(bytes)).decode(bytes);
}

async function guessDecoder(bytes: Uint8Array): Promise<TextDecoder> {
  // chardet takes UTF-8 with a few damaged bytes for a legacy charset, which would garble every other character.
  const beyondAscii = new TextDecoder().decode(bytes).replace(/[^\x80-\uffff]+/g, "");
  if (beyondAscii.replaceAll("\ufffd", "").length >= 0.8 * beyondAscii.length) return new TextDecoder();

  // A page's head can be long and all ASCII, which tells chardet nothing.
  const start = Math.max(0, bytes.findIndex((byte) => byte > 0x7f) - 100);
  const guesses = (await import("chardet")).analyse(bytes.subarray(start, start + SAMPLE_BYTES));
  return guesses.map(({ name }) => decoderFor(name)).find(Boolean) ?? new TextDecoder("windows-1252");
}

function decoderFor(label: string): TextDecoder | undefined {
  return unlessThrown(() => new TextDecoder(label));
}
