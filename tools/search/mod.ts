import type { Tool } from "../../runtime/tool.ts";

export function searchTools(_needs: object): Tool[] {
  return [];
}
