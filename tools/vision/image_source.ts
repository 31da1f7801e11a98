import { fileURLToPath } from "node:url";
import { ToolError } from "../../runtime/lib/errors.ts";
import type { MachineInfo } from "../../runtime/tool/machine_info.ts";
import { resolvePath, systemText } from "../file/paths.ts";

const FILE_URL = /^file:\//i;

export type ImageSource = { kind: "clipboard" | "data" | "web" } | { kind: "file"; path: string };

/** Whether `image_url` names a file, or which other kind of source. */
export function kindOf(given: string): ImageSource["kind"] {
  if (given === "@clipboard") return "clipboard";
  if (/^data:/i.test(given)) return "data";
  return !FILE_URL.test(given) && /^[a-z][\w+.-]*:\/\//i.test(given) ? "web" : "file";
}

/** What `image_url` names. The policy and the reader both go by this, so they cannot disagree on a path. */
export function imageSource(given: string, machine: MachineInfo): ImageSource {
  const kind = kindOf(given);
  if (kind !== "file") return { kind };

  const path = systemText.safeParse(FILE_URL.test(given) ? pathIn(given) : given).data;
  if (path !== undefined) return { kind: "file", path: resolvePath(path, machine) };
  throw new ToolError("invalid_arguments", "image_url: This is no path. Before base64, put data:image/png;base64,");
}

function pathIn(url: string): string {
  try {
    return fileURLToPath(url);
  } catch {
    throw new ToolError("invalid_arguments", "image_url: This file: URL names no local file. Give the file's path.");
  }
}
