import type { Tool } from "../../runtime/tool.ts";

export function ttsTools(_needs: object): Tool[] {
  return [];
}
