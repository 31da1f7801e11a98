import type { Tool } from "../../runtime/tool.ts";
import type { MemoryConfig } from "./config.ts";

export function memoryTools(_needs: { home: string; config: MemoryConfig }): Tool[] {
  return [];
}
