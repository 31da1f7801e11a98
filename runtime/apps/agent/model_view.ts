/** Separates the images in a tool's result from the JSON that a model reads, which then has no base64. */

import { unlessThrown } from "../../lib/errors.ts";
import { isRecord } from "../../lib/json.ts";
import { keepSpelling } from "../../lib/json_spelling.ts";
import { MIB } from "../../lib/limits.ts";
import { isModelImage } from "../../lib/media_type.ts";
import type { Secrets } from "../../lib/secrets.ts";
import { clip } from "../../lib/text.ts";
import { type Display, isTextType, maskDisplay, summaryOf, textOf, withDisplays } from "../../runs/displays/display.ts";
import { attachmentsIn, type Source, sourceOfAttachment, toDisplay } from "../../runs/displays/parse_display.ts";

/** The tool whose results have `displays`. */
export const RUN_TOOL = "execute_code";

/** Anthropic's API is the strictest. It refuses an image past these limits, and wants smaller ones if there are more. */
const MAX_IMAGES = 20;
const MAX_IMAGE_CHARS = 5 * MIB;
const MAX_PIXELS = 8000;

/** An MCP client may drop a message of more than 10 MB. */
const MAX_TOTAL_CHARS = 8 * MIB;

const MAX_TEXT_CHARS = 20_000;
const STYLE_OR_SCRIPT = /<(style|script)\b[^]*?(<\/\1>|$)/gi;

const NOTES = {
  type: "You cannot be shown this type. To see a picture, display it as PNG.",
  size: "It is too large for you to be shown. To see it, scale it down.",
  room: "There are too many images for you to be shown this one.",
};

/** Masks a tool's result, and replaces the data of its displays and of its MCP attachments with descriptions. */
export function modelView(tool: string, result: unknown, secrets: Secrets): { data: unknown; images: Display[] } {
  const isRun = tool === RUN_TOOL && isRecord(result) && Array.isArray(result.displays);
  const attached = attachmentsIn(result);
  const displays = isRun
    ? result.displays as Display[]
    : attached.flatMap((source, at) => unlessThrown(() => toDisplay(source, at + 1)) ?? []);
  if (displays.length === 0 && !attached.some(isImage)) {
    return { data: secrets.mask(result), images: [] };
  }

  const masked = displays.map((display) => maskDisplay(display, secrets));
  const images = imagesAmong(masked);
  const labels = new Map(displays.map(({ data, name }) => [data, `[see ${name} in displays]`]));

  const data = withoutBase64(isRun ? withDisplays(result) : result, labels);
  const described = masked.map((display) => describe(display, images.includes(display)));
  return { data: secrets.mask(withDisplays(isRecord(data) ? data : { result: data }, described)), images };
}

/** The displays that one request to a model can carry. Earlier ones are preferred. */
export function imagesAmong(displays: readonly Display[]): Display[] {
  let chars = 0;

  return displays.filter((display) => isModelImage(display.mime_type) && !isTooLarge(display))
    .filter(({ data }, at) => at < MAX_IMAGES && (chars += data.length) <= MAX_TOTAL_CHARS);
}

/** A screenshot of a whole page can be small in bytes and still too tall. */
function isTooLarge({ mime_type, data }: Display): boolean {
  if (data.length > MAX_IMAGE_CHARS) return true;

  const header = Uint8Array.fromBase64(data.slice(0, 32));
  if (mime_type !== "image/png" || header.length < 24) return false;

  const view = new DataView(header.buffer, header.byteOffset);
  return Math.max(view.getUint32(16), view.getUint32(20)) > MAX_PIXELS;
}

function describe(display: Display, isSent: boolean): object {
  const { mime_type } = display;
  const summary = summaryOf(display);

  if (isSent) return summary;
  if (isModelImage(mime_type)) return { ...summary, note: isTooLarge(display) ? NOTES.size : NOTES.room };
  if (!isTextType(mime_type) || mime_type === "image/svg+xml") return { ...summary, note: NOTES.type };

  const text = mime_type === "text/html" ? textOf(display).replace(STYLE_OR_SCRIPT, "") : textOf(display);
  return { ...summary, text: clip(text, MAX_TEXT_CHARS) };
}

/** Replaces each string that has a label, wherever it is: a server may repeat an image in `structuredContent`. */
function withoutBase64(value: unknown, labels: ReadonlyMap<string, string>): unknown {
  if (typeof value === "string") return value && (labels.get(value) ?? value);
  if (Array.isArray(value)) return keepSpelling(value, value.map((item) => withoutBase64(item, labels)));
  if (!isRecord(value)) return value;

  const attached = sourceOfAttachment(value);
  const inner = attached?.data && isImage(attached) && !labels.has(attached.data)
    ? new Map([[attached.data, `[${attached.data.length} characters of base64 omitted]`]])
    : labels;
  const entries = Object.entries(value).map(([key, item]) => [key, withoutBase64(item, inner)]);
  return keepSpelling(value, Object.fromEntries(entries));
}

function isImage({ mime_type }: Source): boolean {
  return mime_type?.startsWith("image/") ?? false;
}
