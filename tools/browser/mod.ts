import type { Tool } from "../../runtime/tool.ts";

export function browserTools(_needs: object): Tool[] {
  return [];
}
