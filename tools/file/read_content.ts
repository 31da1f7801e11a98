import { Buffer } from "node:buffer";
import { z } from "zod";
import { detectEncoding } from "../../backends/machine/files/detect_encoding.ts";
import type { FilePart } from "../../backends/machine/files/file_backend.ts";
import { BYTE_ORDER_MARKS, type NamedEncoding } from "../../backends/machine/files/unicode.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { MIB } from "../../runtime/lib/limits.ts";
import { fitsInResult, MAX_CONTENT_BYTES } from "./result_size.ts";
import { keepsBytes } from "./text/encode_text.ts";
import { encodingName } from "./text/encoding.ts";
import { fileDecoder } from "./text/file_decoder.ts";
import { LineWindow } from "./text/line_window.ts";

/** A multiple of four, as the UTF-32 decoder needs. */
const CHUNK_BYTES = 4 * MIB;

export const fileContent = z.object({
  content: z.string(),
  total_lines: z.int().describe("Lines in the whole file; 0 when it is not read as text."),
  file_size: z.int().describe("Bytes in the whole file."),
  is_binary: z.boolean().describe("True only in base64: reading a binary file as text is an error."),
  truncated: z.boolean().describe("Whether the file goes on after `content`."),
  encoding: z.string().nullable().describe("Give this to write_file to get the same bytes back."),
  hint: z.string().optional(),
});

type FileContent = z.input<typeof fileContent>;

interface Source {
  /** What errors call the file. */
  name: string;
  read(start: number, maxBytes: number): Promise<FilePart>;
}

interface Page {
  offset: number;
  limit?: number;
}

/** Reads a page of lines. The file goes by in chunks, so only the page has to fit in memory. */
export async function readLines(
  source: Source,
  { offset, limit = Infinity, numbered, named }: Page & { numbered: boolean; named?: NamedEncoding },
): Promise<FileContent> {
  let part = await source.read(0, CHUNK_BYTES);
  const encoding = detectEncoding(part.bytes, named);
  if (!encoding) throw binaryFile(source, part);

  const decode = await fileDecoder(source.name, encoding);
  const last = offset + limit - 1;
  const window = new LineWindow({ first: offset, last, numbered });
  const isLegacy = !BYTE_ORDER_MARKS.has(encoding.charset);
  const legacyChunks: Uint8Array[] | undefined = isLegacy && offset === 1 && !numbered ? [] : undefined;

  for (let next = CHUNK_BYTES;; next += CHUNK_BYTES) {
    const isLast = part.bytes.length < CHUNK_BYTES;
    window.add(decode(part.bytes, isLast));
    if (window.totalLines <= last) legacyChunks?.push(part.bytes);
    if (isLast || window.content.length > MAX_CONTENT_BYTES) break;
    part = await source.read(next, CHUNK_BYTES);
  }

  const { content, totalLines } = window;
  if (!fitsInResult(content)) {
    throw tooLarge(source, part, `Ask for fewer lines with offset and limit, or for bytes with encoding "base64".`);
  }

  const hints = [];
  if (encoding.inferred) hints.push(`The file has no byte order mark, and was taken to be ${encoding.charset}.`);
  if (named && !named.anyByteOrder && encoding.bom && encoding.charset !== named.charset) {
    hints.push(`The file was read as ${encoding.charset}, as its byte order mark says, and not as ${named.charset}.`);
  }
  if (legacyChunks && totalLines <= last && !await keepsBytes(content, encoding, Buffer.concat(legacyChunks))) {
    hints.push(`Writing this back as ${encoding.charset} would change some bytes. For an exact copy, use "base64".`);
  }
  if (totalLines > last) hints.push(`Pass offset ${last + 1} to read on.`);
  if (offset > Math.max(totalLines, 1)) hints.push(`The file ends at line ${totalLines}.`);

  return {
    content,
    total_lines: totalLines,
    file_size: part.size,
    is_binary: false,
    truncated: totalLines > last,
    encoding: encodingName(encoding),
    ...hints.length > 0 && { hint: hints.join(" ") },
  };
}

/** Reads a page of bytes, as base64. */
export async function readBytes(source: Source, { offset, limit = Infinity }: Page): Promise<FileContent> {
  const part = await source.read(offset - 1, Math.min(limit, MAX_CONTENT_BYTES + 1));
  if (part.bytes.length > MAX_CONTENT_BYTES) {
    throw tooLarge(source, part, "Read it in parts with offset and limit, which count bytes in base64.");
  }

  const head = offset === 1 && part.bytes.length < limit ? part : await source.read(0, 8192);
  const next = offset + part.bytes.length;

  return {
    content: part.bytes.toBase64(),
    total_lines: 0,
    file_size: part.size,
    is_binary: detectEncoding(head.bytes) === undefined,
    truncated: next <= part.size,
    encoding: "base64",
    ...next <= part.size && { hint: `Pass offset ${next} to read on.` },
  };
}

/** `hermes_tools.py` knows this error by its first sentence. */
function binaryFile({ name }: Source, { size }: FilePart): ToolError {
  return new ToolError(
    "failed",
    `${name} is binary (${size} bytes). Pass encoding "base64" for its bytes, and give write_file the same encoding ` +
      `to write them. If it is text after all, pass its character set, such as "utf-16le" or "utf-8".`,
  );
}

function tooLarge({ name }: Source, { size }: FilePart, advice: string): ToolError {
  const limit = `one read returns at most ${MAX_CONTENT_BYTES / MIB} MiB, and less if JSON has to escape much of it`;
  return new ToolError("limit_exceeded", `${name} has ${size} bytes, and ${limit}. ${advice}`);
}
