import type { Tool } from "../../runtime/tool.ts";

export function imageGenTools(_needs: object): Tool[] {
  return [];
}
