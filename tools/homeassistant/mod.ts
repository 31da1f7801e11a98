import type { Tool } from "../../runtime/tool.ts";

export function homeAssistantTools(_needs: object): Tool[] {
  return [];
}
