/** The HTTP headers of downloads and uploads: ranges and conditions. */

import { ToolError } from "../../../runtime/lib/errors.ts";
import type { FileState, OpenFile } from "../../../runtime/tool/file_trees.ts";
import { HttpError } from "../../error_response.ts";
import { mediaType } from "../read_body.ts";

const MAX_DATE_MS = Date.UTC(9999, 11, 31);

/** A script can give a file any time, including one that no date can hold. */
export function dateOf(milliseconds: number): Date {
  return new Date(Math.min(Math.max(milliseconds, 0), MAX_DATE_MS));
}

function entityTag({ version }: FileState): string {
  return `"${version}"`;
}

/** Sends the file, or the range that the request asks for. Either way, the file is closed afterwards. */
export function downloadResponse({ method, headers: asked }: Request, name: string, file: OpenFile): Response {
  using unsent = new DisposableStack();
  unsent.defer(file.close);

  const headers = downloadHeaders(name, file);
  checkIfMatch(asked, file);
  if (matches(asked.get("if-none-match"), file)) return new Response(null, { status: 304, headers });

  const range = method === "GET" ? rangeOf(asked, file) : undefined;
  const { start, end } = range ?? { start: 0, end: file.size };
  headers["content-length"] = String(end - start);
  if (range) headers["content-range"] = `bytes ${start}-${end - 1}/${file.size}`;
  if (method === "HEAD") return new Response(null, { headers });

  unsent.move();
  return new Response(file.stream(start, end), { status: range ? 206 : 200, headers });
}

/** Refuses a body that is not the whole file as it is, which would replace the file with something else. */
export function checkIsWholeFile(request: Request): void {
  const unsupported = (problem: string) =>
    new HttpError(415, "unsupported_media_type", `Send the file's bytes as they are, ${problem}.`);

  if ((request.headers.get("content-encoding") ?? "identity") !== "identity") {
    throw unsupported("with no Content-Encoding");
  }
  if (mediaType(request) === "multipart/form-data") throw unsupported("and not in a form. With curl, use -T, not -F");

  const range = request.headers.get("content-range");
  const [, last, size] = /^bytes 0-(\d+)\/(\d+)$/.exec(range ?? "") ?? [];
  if (range !== null && Number(last) + 1 !== Number(size)) {
    throw new ToolError(
      "invalid_arguments",
      "An upload replaces the whole file. Send all of it, with no Content-Range.",
    );
  }
}

export function isConditional(headers: Headers): boolean {
  return headers.has("if-match") || headers.has("if-none-match");
}

/** Throws unless the request may replace or delete the file, which is absent if there is none yet. */
export function checkConditions(headers: Headers, file: FileState | undefined): void {
  checkIfMatch(headers, file);
  if (!matches(headers.get("if-none-match"), file)) return;
  throw new HttpError(412, "precondition_failed", "The file exists, and If-None-Match rules out changing it.");
}

function checkIfMatch(headers: Headers, file: FileState | undefined): void {
  if (!headers.has("if-match") || matches(headers.get("if-match"), file)) return;
  throw new HttpError(412, "precondition_failed", "The file does not have the ETag in If-Match. Download it again.");
}

function matches(tags: string | null, file: FileState | undefined): boolean {
  return tags !== null && file !== undefined && (tags === "*" || tags.includes(entityTag(file)));
}

/** `end` is exclusive. As HTTP allows, several ranges or a malformed one get the whole file. */
function rangeOf(headers: Headers, file: FileState): { start: number; end: number } | undefined {
  const [, first, last] = /^bytes=(\d*)-(\d*)$/i.exec(headers.get("range") ?? "") ?? [];
  if (!(first || last) || (first && last && Number(last) < Number(first))) return undefined;
  if ((headers.get("if-range") ?? entityTag(file)) !== entityTag(file)) return undefined;

  const { size } = file;
  const start = first ? Number(first) : Math.max(size - Number(last), 0);
  if (start < size) return { start, end: first && last ? Math.min(Number(last) + 1, size) : size };

  throw new HttpError(416, "range_not_satisfiable", `The file has ${size} bytes, and none of them is in the range.`, {
    "content-range": `bytes */${size}`,
  });
}

/** A script wrote the file, so a browser must never render it or run it. */
function downloadHeaders(name: string, file: FileState): Record<string, string> {
  const encoded = encodeURIComponent(name.toWellFormed())
    .replace(/['()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);

  return {
    "content-type": "application/octet-stream",
    "content-disposition": `attachment; filename*=UTF-8''${encoded}`,
    "content-security-policy": "sandbox; default-src 'none'",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store, no-transform",
    "accept-ranges": "bytes",
    "etag": entityTag(file),
    "last-modified": dateOf(file.modifiedAt).toUTCString(),
  };
}
