import { guardedFetch } from "../../backends/http/guarded_fetch.ts";
import type { UrlGuard } from "../../backends/http/url_guard.ts";
import { readClipboardImage } from "../../backends/image/read_clipboard_image.ts";
import { machineOf } from "../../backends/machine/machine.ts";
import type { Image } from "../../runtime/apps/agent/model.ts";
import type { Environment } from "../../runtime/lib/environment.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { MIB } from "../../runtime/lib/limits.ts";
import { headOf, isModelImage, sniffMediaType } from "../../runtime/lib/media_type.ts";
import { LOCAL_OWNER } from "../../runtime/tool/stored_principal.ts";
import type { ToolContext } from "../../runtime/tool/tool.ts";
import { imageSource } from "./image_source.ts";

const MAX_BYTES = 20 * MIB;
const TOO_LARGE_HINT = "Scale the image down first.";
const DOWNLOAD_SECONDS = 30;

interface Deps {
  env: Environment;
  guard: UrlGuard;
}

/** Loads the image that `image_url` names. The model is sent the bytes, so it never fetches anything itself. */
export async function loadImage(given: string, { env, guard }: Deps, context: ToolContext): Promise<Image> {
  const { scope, signal } = context;
  const source = imageSource(given, scope.machine);

  // Reading one byte past the limit reveals an image that is too large.
  const maxBytes = MAX_BYTES + 1;

  switch (source.kind) {
    case "file":
      return toImage((await machineOf(scope).files(context).read(source.path, { maxBytes }, { signal })).bytes, given);
    case "web":
      return toImage(await download(given, guard, signal), "What that URL gives");
    case "data":
      return toImage(decodeDataUrl(given), "What that data: URL holds");
    case "clipboard":
      // A batch also runs as the local user, but its prompts come from a dataset and its results get published.
      if (scope.principal.owner !== LOCAL_OWNER || scope.principal.batch !== undefined) {
        throw new ToolError("denied", "The clipboard is only for the user at this machine. Give a path or a URL.");
      }
      return toImage(await readClipboardImage(env, maxBytes, signal), "What the clipboard holds");
  }
}

function toImage(bytes: Uint8Array, name: string): Image {
  const mediaType = mediaTypeOf(bytes, name);
  if (bytes.length <= MAX_BYTES) return { bytes, mediaType };
  throw new ToolError("limit_exceeded", `${name} is larger than ${MAX_BYTES / MIB} MiB. ${TOO_LARGE_HINT}`);
}

async function download(url: string, guard: UrlGuard, signal: AbortSignal): Promise<Uint8Array> {
  const { status, bytes, url: { host } } = await guardedFetch(guard, {
    url,
    headers: { accept: "image/png, image/jpeg, image/webp, image/gif, */*;q=0.1" },
    maxBytes: MAX_BYTES,
    timeoutSeconds: DOWNLOAD_SECONDS,
    hints: { size: TOO_LARGE_HINT },
    signal,
  });

  if (status >= 200 && status < 300) return bytes;
  throw new ToolError(status === 404 ? "not_found" : "failed", `${host} answered ${status} in place of the image.`);
}

function decodeDataUrl(url: string): Uint8Array {
  const [head] = /^data:[^,]*;base64,/i.exec(url) ?? [];
  if (!head) throw new ToolError("invalid_arguments", "image_url: A data: URL starts like data:image/png;base64,");

  try {
    const text = decodeURIComponent(url.slice(head.length));
    return Uint8Array.fromBase64(text, { alphabet: /[-_]/.test(text) ? "base64url" : "base64" });
  } catch {
    throw new ToolError("invalid_arguments", "image_url: What follows the comma is not base64.");
  }
}

const UNSUPPORTED_TYPES: Record<string, string> = {
  "image/bmp": "a BMP image",
  "image/tiff": "a TIFF image",
  "image/heif": "a HEIC or AVIF image",
  "application/pdf": "a PDF document",
};

/** `name` is for errors. */
function mediaTypeOf(bytes: Uint8Array, name: string): string {
  const mediaType = sniffMediaType(bytes) ?? "";
  if (isModelImage(mediaType)) return mediaType;

  const head = headOf(bytes);
  const invalid = (what: string) => new ToolError("invalid_arguments", `${name} is ${what}`);

  if (bytes.length === 0) throw invalid("empty.");
  if (/<(!doctype )?html/i.test(head)) throw invalid("a web page. Give the address of the image itself.");

  const other = UNSUPPORTED_TYPES[mediaType] ?? (/<svg[\s>]/.test(head) && "an SVG drawing");
  throw invalid(other ? `${other}. Convert it to PNG or JPEG first.` : "not a PNG, JPEG, GIF or WebP image.");
}
