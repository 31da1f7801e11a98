import type { Batches } from "../../runtime/batch/batches.ts";
import type { Kernel } from "../../runtime/kernel.ts";
import type { Tool } from "../../runtime/tool.ts";
import type { RlConfig } from "./config.ts";

export interface RlNeeds {
  config: RlConfig;
  home: string;
  kernel: Pick<Kernel, "store" | "runner" | "secrets">;
  batches(): Promise<Batches>;
}

export function rlTools(_needs: RlNeeds): Tool[] {
  return [];
}
