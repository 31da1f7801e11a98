/** Turns what a guest sends, or an MCP server returns, into a display. Neither is trusted. */

import { z } from "zod";
import { ToolError, unlessThrown } from "../../lib/errors.ts";
import { isRecord } from "../../lib/json.ts";
import { MIB } from "../../lib/limits.ts";
import { headOf, sniffMediaType } from "../../lib/media_type.ts";
import { type Display, EXTENSIONS, isTextType } from "./display.ts";

const MAX_DISPLAY_BYTES = 5 * MIB;
const MAX_NAME_CHARS = 200;

const SVG = /^(\xef\xbb\xbf)?\s*(<[?!][^<]*)*<svg[\s>]/;
const HTML = /^(\xef\xbb\xbf)?\s*<(!doctype html|html)[\s>]/i;

const source = z.object({
  /** Base64. */
  data: z.string().nullish(),
  text: z.string().nullish(),
  /** Only chooses among the types of text. The bytes decide any other. */
  mime_type: z.string().nullish(),
  name: z.string().nullish(),
});

export type Source = z.output<typeof source>;

/** The payload of a `display` frame. */
const request = source.extend({
  /** An MCP content block, in place of `data` or `text`. */
  attachment: z.unknown().optional(),
  /** Skip it if the run has shown the same already. */
  once: z.boolean().optional(),
});

export function parseRequest(json: string): Source & { once?: boolean } {
  const { data: given } = request.safeParse(unlessThrown(() => JSON.parse(json)));
  if (!given) throw invalid("A display's name and type must be strings.");
  if (given.attachment === undefined) return given;

  const attached = sourceOfAttachment(given.attachment);
  if (!attached) throw invalid("The attachment holds no data.");
  return { ...attached, name: given.name ?? attached.name };
}

/** The content of an MCP block of type `image`, `audio` or `resource`. */
export function sourceOfAttachment(block: unknown): Source | undefined {
  if (!isRecord(block)) return undefined;

  const { type, data, mimeType, resource } = block;
  const fields = type === "resource" && isRecord(resource)
    ? { data: resource.blob, text: resource.text, mime_type: resource.mimeType, name: resource.uri }
    : (type === "image" || type === "audio") && { data, mime_type: mimeType };

  const found = fields ? source.safeParse(fields).data : undefined;
  return typeof (found?.data ?? found?.text) === "string" ? found : undefined;
}

/** The MCP blocks in JSON data that hold base64, at any depth. */
export function attachmentsIn(value: unknown, found: Source[] = []): Source[] {
  if (typeof value !== "object" || value === null) return found;

  const attached = "type" in value ? sourceOfAttachment(value) : undefined;
  if (attached?.data) found.push(attached);
  else for (const item of Array.isArray(value) ? value : Object.values(value)) attachmentsIn(item, found);
  return found;
}

/** Throws a `ToolError` that says what to show instead. `number` is for a display that has no name. */
export function toDisplay(given: Source, number: number): Display {
  const name = fileNameOf(given.name ?? "");
  const subject = name || "The data";

  const bytes = typeof given.data === "string"
    ? unlessThrown(() => Uint8Array.fromBase64(given.data!))
    : new TextEncoder().encode(given.text ?? "");
  if (!bytes) throw invalid(`${subject} is not valid base64.`);

  if (bytes.length > MAX_DISPLAY_BYTES) {
    throw new ToolError(
      "limit_exceeded",
      `${subject} is larger than the ${MAX_DISPLAY_BYTES / MIB} MiB that a display may have. ` +
        "Scale it down, use JPEG or a lower dpi, show fewer rows, or save it as a file instead.",
    );
  }

  const mime_type = typeOf(bytes, given.mime_type?.split(";")[0]?.trim().toLowerCase() ?? typeOfName(name), subject);
  return { mime_type, data: bytes.toBase64(), name: name || `display-${number}.${EXTENSIONS[mime_type]![0]}` };
}

function typeOf(bytes: Uint8Array, claimed: string | undefined, subject: string): string {
  const sniffed = sniffMediaType(bytes);
  if (sniffed && Object.hasOwn(EXTENSIONS, sniffed)) return sniffed;
  if (sniffed) {
    throw invalid(`${subject} is ${sniffed}. Convert it to PNG, or display the image that PIL.Image.open gives.`);
  }

  const isKnown = claimed !== undefined && Object.hasOwn(EXTENSIONS, claimed);
  if (isKnown && !isTextType(claimed)) {
    throw invalid(bytes.length === 0 ? `${subject} is empty.` : `${subject} is not valid ${claimed}.`);
  }
  if (bytes.includes(0) || unlessThrown(() => new TextDecoder("utf-8", { fatal: true }).decode(bytes)) === undefined) {
    throw invalid(
      `${subject} is not a PNG, JPEG, GIF, WebP or SVG image, a PDF, audio or UTF-8 text. ` +
        "Convert it, or save it as a file instead.",
    );
  }

  if (isKnown) return claimed;
  const head = headOf(bytes);
  return SVG.test(head) ? "image/svg+xml" : HTML.test(head) ? "text/html" : "text/plain";
}

function typeOfName(name: string): string | undefined {
  const extension = /\.(\w+)$/.exec(name)?.[1]?.toLowerCase() ?? "";
  return Object.keys(EXTENSIONS).find((type) => EXTENSIONS[type]!.includes(extension));
}

/** The last part of a path or a URI, with nothing that could steer a terminal. */
function fileNameOf(path: string): string {
  const last = path.slice(Math.max(path.lastIndexOf("/"), path.lastIndexOf("\\")) + 1);
  return last.slice(-MAX_NAME_CHARS).replace(/[\p{C}\p{Zl}\p{Zp}]/gu, "").trim();
}

function invalid(message: string): ToolError {
  return new ToolError("invalid_arguments", message);
}
