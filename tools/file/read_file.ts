import { Buffer } from "node:buffer";
import { z } from "zod";
import type { FilePart } from "../../backends/machine/files/file_backend.ts";
import { machineOf } from "../../backends/machine/machine.ts";
import { BYTE_ORDER_MARKS, detectEncoding, type NamedEncoding } from "../../runtime/lib/encoding.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { MIB } from "../../runtime/lib/limits.ts";
import { defineTool, type Tool } from "../../runtime/tool/tool.ts";
import { encodingName, fileDecoder, isBase64, keepsBytes, parseEncoding } from "./encoding.ts";
import { isNotFound, missingFile } from "./hints.ts";
import { LineWindow } from "./lines.ts";
import { resolvePath, systemText } from "./paths.ts";
import { fitsInResult, MAX_CONTENT_BYTES } from "./result_size.ts";

export function readFile(): Tool {
  return defineTool({
    name: "read_file",
    description: "Read a file. Gives its whole text exactly as it is, unless asked for a range or for line numbers.",
    effects: ["read"],
    input: z.strictObject({
      path: systemText.describe("The file: absolute, or relative to the workspace."),
      offset: z.int().min(1, "The first line, or byte, is number 1").default(1).describe(
        "The first line to read, counting from 1. In base64, the first byte.",
      ),
      limit: z.int().min(1).optional().describe("How many lines to read; all by default. In base64, how many bytes."),
      line_numbers: z.boolean().default(false).describe("Start each line with its number, as in `12|text`."),
      encoding: z.string().optional().describe(
        `"base64" for the bytes, as a binary file needs, or a character set such as "windows-1252". Unicode files need none.`,
      ),
    }),
    output: fileContent,
    aliases: { file_path: "path", start_line: "offset" },

    intent: ({ path }, { machine }) => ({
      paths: [{ path: resolvePath(path, machine), access: "read" }],
    }),

    async run({ path: name, offset, limit, line_numbers: numbered, encoding }, context) {
      if (isBase64(encoding) && numbered) {
        throw new ToolError("invalid_arguments", "line_numbers: base64 has no lines. Leave one of the two out.");
      }

      const { scope: { machine }, signal } = context;
      const path = resolvePath(name, machine);
      const backend = machineOf(context.scope).files(context);
      const read = (start: number, maxBytes: number) => backend.read(path, { start, maxBytes }, { signal });

      try {
        if (isBase64(encoding)) return await readBytes({ name, read }, { offset, limit });

        const named = encoding === undefined ? undefined : await parseEncoding(encoding);
        return await readLines({ name, read }, { offset, limit, numbered, named });
      } catch (error) {
        throw isNotFound(error) ? await missingFile(path, backend, context) : error;
      }
    },
  });
}

/** A multiple of four, as the UTF-32 decoder needs. */
const CHUNK_BYTES = 4 * MIB;

const fileContent = z.object({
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

/** Reads a page of lines. The file is read in chunks, so only the page has to fit in memory. */
async function readLines(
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

async function readBytes(source: Source, { offset, limit = Infinity }: Page): Promise<FileContent> {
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
