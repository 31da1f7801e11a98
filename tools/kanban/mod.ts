import type { Tool } from "../../runtime/tool.ts";

export function kanbanTools(_needs: object): Tool[] {
  return [];
}
