import { z } from "zod";
import { machineOf } from "../../backends/machine/machine.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { defineTool, type Tool } from "../../runtime/tool/tool.ts";
import { isNotFound, missingFile } from "./missing_file.ts";
import { resolvePath, systemText } from "./paths.ts";
import { fileContent, readBytes, readLines } from "./read_content.ts";
import { isBase64, parseEncoding } from "./text/encoding.ts";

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
