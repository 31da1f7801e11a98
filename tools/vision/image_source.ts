import { fileURLToPath } from "node:url";
import { ToolError } from "../../runtime/lib/errors.ts";
import type { MachineInfo } from "../../runtime/tool/machine_info.ts";
import { resolvePath, systemText } from "../file/paths.ts";

const FILE_URL = /^file:\//i;

type ImageSource = { kind: "clipboard" | "data" | "web" } | { kind: "file"; path: string };

export function sourceKind(given: string): ImageSource["kind"] {
  if (given === "@clipboard") return "clipboard";
  if (/^data:/i.test(given)) return "data";
  return !FILE_URL.test(given) && /^[a-z][\w+.-]*:\/\//i.test(given) ? "web" : "file";
}

/** Parses `image_url`. The policy check and the loader both use this, so they cannot disagree on a path. */
export function imageSource(given: string, machine: MachineInfo): ImageSource {
  const kind = sourceKind(given);
  if (kind !== "file") return { kind };

  const path = systemText.safeParse(FILE_URL.test(given) ? fileUrlPath(given) : given).data;
  if (path !== undefined) return { kind: "file", path: resolvePath(path, machine) };
  throw new ToolError("invalid_arguments", "image_url: This is no path. Before base64, put data:image/png;base64,");
}

function fileUrlPath(url: string): string {
  try {
    return fileURLToPath(url);
  } catch {
    throw new ToolError("invalid_arguments", "image_url: This file: URL names no local file. Give the file's path.");
  }
}
