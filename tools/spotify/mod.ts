import type { Tool } from "../../runtime/tool.ts";

export function spotifyTools(_needs: object): Tool[] {
  return [];
}
