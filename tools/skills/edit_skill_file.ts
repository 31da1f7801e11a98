import { join } from "node:path";
import { rewriteFile } from "../../runtime/config/rewrite_file.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { exceedsBytes } from "../../runtime/lib/limits.ts";
import { Mismatch } from "../file/patch/matching.ts";
import { fileExists, MAX_FILE_BYTES } from "./skill_file.ts";

/** Writes `edit` of a file's text, which is empty if the file is new. */
export async function editSkillFile(
  root: string,
  path: string,
  edit: (text: string) => string,
  signal: AbortSignal,
): Promise<void> {
  const checkedEdit = (text: string) => readable(edit(text), path);

  // Tried first, since a refusal under the lock would leave the new file's folders behind.
  if (!await fileExists(root, path)) checkedEdit("");

  await rewriteFile(join(root, path), checkedEdit, { signal }).catch((error) => {
    if (error?.cause instanceof Mismatch) throw new ToolError("failed", `${path}: ${error.cause.message}`);
    throw error?.cause instanceof ToolError ? error.cause : error;
  });
}

/** Refuses what could not be read back. */
function readable(text: string, path: string): string {
  if (exceedsBytes(text, MAX_FILE_BYTES)) {
    throw new ToolError("limit_exceeded", `${path} would be over 1 MiB. Split it into files under references/.`);
  }
  if (text.includes("\0")) {
    throw new ToolError("invalid_arguments", `${path} would have a NUL character. Only text can be written.`);
  }
  return text;
}
