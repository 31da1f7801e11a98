/** The `files` of a JSON body. */

import { z } from "zod";
import { ToolError, unlessThrown } from "../../../runtime/lib/errors.ts";
import { splitPath } from "./file_paths.ts";

const MAX_FILES = 10_000;

const content = z.union([z.string(), z.strictObject({ base64: z.string() })], {
  error: 'Expected text, or {"base64": "…"}',
});

export const inlineFiles = z.record(z.string(), content)
  .refine((files) => Object.keys(files).length <= MAX_FILES, `Send at most ${MAX_FILES} files at once`);

/** The fields of a run that choose its workspace. */
export const workspaceFields = {
  files: inlineFiles.optional().describe("Gives the run a new workspace that has these files, by their paths."),
  workspace: z.string().optional().describe("The id of the workspace to run in. Default: the token's own folder."),
};

export interface InlineFile {
  names: string[];
  bytes: Uint8Array<ArrayBuffer>;
}

/** Throws unless all of the files can be written side by side. */
export function decodeFiles(files: z.output<typeof inlineFiles>): InlineFile[] {
  const refuse = (path: string, problem: string) =>
    new ToolError("invalid_arguments", `files: ${JSON.stringify(path.slice(0, 200).toWellFormed())} ${problem}.`);
  const paths = new Set<string>();

  const decoded = Object.entries(files).map(([path, content]) => {
    if (!path.isWellFormed()) throw refuse(path, "has a lone surrogate in its name");

    const names = splitPath(path, { isNew: true });
    if (paths.has(names.join("/"))) throw refuse(path, "is given twice");
    paths.add(names.join("/"));

    if (typeof content === "string") {
      if (!content.isWellFormed()) {
        throw refuse(path, "has a lone surrogate, which UTF-8 cannot hold. Send it as base64");
      }
      return { names, bytes: new TextEncoder().encode(content) };
    }

    const bytes = unlessThrown(() => Uint8Array.fromBase64(content.base64));
    if (!bytes) throw refuse(path, "is not valid base64");
    return { names, bytes };
  });

  for (const { names } of decoded) {
    const folder = names.map((_, index) => names.slice(0, index).join("/")).find((path) => paths.has(path));
    if (folder !== undefined) throw refuse(folder, "is given both as a file and as a folder");
  }
  return decoded;
}
