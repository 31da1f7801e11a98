import type { Tool } from "../../runtime/tool.ts";

export function cronjobTools(_needs: object): Tool[] {
  return [];
}
