import type { Tool } from "../../runtime/tool.ts";

export function visionTools(_needs: object): Tool[] {
  return [];
}
