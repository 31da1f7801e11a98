/** A script gets only its text. These warnings say where it would silently see something else than under python or node. */

import { dirname, join } from "node:path";
import { unlessThrown } from "../runtime/lib/errors.ts";

const READS_STDIN = /\b(sys|process)\.stdin\b|\/dev\/stdin|\bfileinput\b|\b(open|readFile(Sync)?)\(\s*0\s*[,)]/;
const OWN_PATH = /\b(__file__|__dirname|__filename|import\.meta\.(url|dirname|filename))\b/;
const PYTHON_IMPORT = /^[ \t]*(?:from|import)[ \t]+(\w+)/gm;
const RELATIVE_IMPORT = /\b(?:from|import|require)\s*\(?\s*["'](\.\.?\/[^"'\n]*)["']/;

/** `file` is the script's path as it was typed, or `-`. */
export function scriptWarnings(file: string, code: string, workspace = "."): string[] {
  if (file === "-") return [];
  return [stdinWarning(file, code), folderWarning(file, code, workspace)].filter((warning) => warning !== undefined);
}

function stdinWarning(file: string, code: string): string | undefined {
  const stdin = READS_STDIN.test(code) ? unlessThrown(() => Deno.statSync("/dev/stdin")) : undefined;
  if (!stdin?.isFifo && !(stdin?.isFile && stdin.size > 0)) return undefined;

  return `A script's stdin is empty, so ${file} does not get what is piped to talaria. ` +
    "Have it read a file, or pipe a JSON object to --inputs @-.";
}

function folderWarning(file: string, code: string, workspace: string): string | undefined {
  const folder = unlessThrown(() => dirname(Deno.realPathSync(file)));
  if (folder === undefined || folder === unlessThrown(() => Deno.realPathSync(workspace))) return undefined;

  const hint = "To run it in its own folder, name that with --workspace.";
  const imported = RELATIVE_IMPORT.exec(code)?.[1] ?? importedSibling(code, folder);
  if (imported) return `${file} imports ${imported}, which is looked for in the workspace, not in ${folder}. ${hint}`;

  const name = OWN_PATH.exec(code)?.[1];
  return name && `In ${file}, ${name} refers to the workspace, not to ${folder}. ${hint}`;
}

function importedSibling(code: string, folder: string): string | undefined {
  const exists = (path: string) => unlessThrown(() => Deno.statSync(join(folder, path))) !== undefined;
  return code.matchAll(PYTHON_IMPORT).map(([, name]) => name!)
    .find((name) => exists(`${name}.py`) || exists(`${name}/__init__.py`));
}
