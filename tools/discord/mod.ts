import type { Tool } from "../../runtime/tool.ts";

export function discordTools(_needs: object): Tool[] {
  return [];
}

export function discordAdminTools(_needs: object): Tool[] {
  return [];
}
