import type { Tool } from "../../runtime/tool.ts";

export function todoTools(): Tool[] {
  return [];
}
