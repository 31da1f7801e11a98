import { join } from "node:path";
import { messageOf } from "../../runtime/lib/errors.ts";
import { clip, visible } from "../../runtime/lib/text.ts";
import { OPERATOR_FOLDER, privateFolder } from "../../runtime/process/private_folders.ts";
import { type Display, EXTENSIONS, textOf } from "../../runtime/runs/displays/display.ts";
import { stderr, warn } from "./output.ts";

const READABLE_TYPES = ["text/plain", "text/markdown"];
const MAX_PRINTED_CHARS = 20_000;

/** A file's name may have 255 bytes, and a character takes up to four. */
const MAX_STEM_CHARS = 50;

/**
 * Writes displays to a new temporary folder, where they can overwrite nothing, and returns their paths. If that fails,
 * it warns and returns none.
 */
export function saveDisplays(displays: readonly Display[]): string[] {
  if (displays.length === 0) return [];

  try {
    const dir = Deno.env.get("TMPDIR") ? undefined : privateFolder(OPERATOR_FOLDER);
    const folder = Deno.makeTempDirSync({ prefix: "talaria-displays-", dir });
    const taken = new Set<string>();

    return displays.map((display) => {
      const path = join(folder, claimFileName(display, taken));
      Deno.writeFileSync(path, Uint8Array.fromBase64(display.data), { createNew: true });
      return path;
    });
  } catch (error) {
    warn(`The displays could not be saved: ${messageOf(error)}. Set TMPDIR to a writable folder, or use --json.`);
    return [];
  }
}

/** Saves displays and prints their paths, and a table's text as well. It uses stderr, since stdout is the script's. */
export function printDisplays(displays: readonly Display[]): void {
  const paths = saveDisplays(displays);

  for (const [at, display] of displays.entries()) {
    if (READABLE_TYPES.includes(display.mime_type)) {
      const lines = clip(textOf(display), MAX_PRINTED_CHARS).trimEnd().replaceAll("\t", "    ").split(/\r?\n/);
      stderr.line(lines.map(visible).join("\n"));
    }
    if (paths[at]) stderr.line(`Display saved to ${paths[at]}`);
  }
}

/** The extension always fits the content, so that a script cannot have its text opened as a program. */
function claimFileName({ name, mime_type }: Display, taken: Set<string>): string {
  const extensions = EXTENSIONS[mime_type]!;
  const extension = extensions.find((known) => name.toLowerCase().endsWith(`.${known}`));

  const given = extension ? name.slice(0, -extension.length - 1) : name;
  const stem = given.slice(0, MAX_STEM_CHARS).replace(/[^\p{L}\p{N}._-]+/gu, "_").replace(/^[.-]+/, "") || "display";

  for (let copy = 1;; copy++) {
    const fileName = `${stem}${copy > 1 ? `-${copy}` : ""}.${extension ?? extensions[0]}`;
    // A file system may ignore case.
    if (taken.size < taken.add(fileName.toLowerCase()).size) return fileName;
  }
}
