import type { Tool } from "../../runtime/tool.ts";

export function messagingTools(_needs: object): Tool[] {
  return [];
}
