import type { Tool } from "../../runtime/tool.ts";

export function clarifyTools(): Tool[] {
  return [];
}
