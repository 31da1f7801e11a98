import type { Tool } from "../../runtime/tool.ts";

export function slackTools(_needs: object): Tool[] {
  return [];
}
