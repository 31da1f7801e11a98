import type { Tool } from "../../runtime/tool.ts";

export function webTools(_needs: object): Tool[] {
  return [];
}
