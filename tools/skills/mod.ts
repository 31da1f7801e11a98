import type { Tool } from "../../runtime/tool.ts";

export function skillsTools(_needs: { home: string }): Tool[] {
  return [];
}
