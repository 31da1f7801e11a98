import { fileURLToPath } from "node:url";
import type { Site } from "../../runtime/site.ts";
import { ToolError } from "../../runtime/tool_error.ts";
import { resolvePath, systemText } from "../file/paths.ts";

export type ImageSource = { kind: "clipboard" | "data" | "web" } | { kind: "file"; path: string };

/** What `image_url` names. The policy and the reader both go by this, so they cannot disagree on a path. */
export function imageSource(given: string, site: Site): ImageSource {
  if (given === "@clipboard") return { kind: "clipboard" };
  if (/^data:/i.test(given)) return { kind: "data" };

  const isFileUrl = /^file:\//i.test(given);
  if (!isFileUrl && /^[a-z][\w+.-]*:\/\//i.test(given)) return { kind: "web" };

  const path = systemText.safeParse(isFileUrl ? pathIn(given) : given).data;
  if (path !== undefined) return { kind: "file", path: resolvePath(path, site) };
  throw new ToolError("invalid_arguments", "image_url: This is no path. Before base64, put data:image/png;base64,");
}

function pathIn(url: string): string {
  try {
    return fileURLToPath(url);
  } catch {
    throw new ToolError("invalid_arguments", "image_url: This file: URL names no local file. Give the file's path.");
  }
}
