import type { Command } from "commander";
import { DEFAULT_PLATFORM } from "../tools/presets.ts";

/** The flags that every command takes, before or after its name. */
export interface SharedFlags {
  config?: string;
  servers?: string;
  workspace?: string;
  toolsets?: string[];
  platform?: string;
  yes?: boolean;
  json?: boolean;
}

export function addSharedFlags(program: Command): void {
  program
    .option("--config <file>", "config file (default: config.yaml in TALARIA_HOME or ~/.talaria)")
    .option("--servers <file>", "a desktop client's config file, whose MCP servers are added")
    .option("--workspace <dir>", "folder that the tools work in (default: the current one)")
    .option("--toolsets <a,b>", "toolsets, presets or tools to enable, instead of the platform's", addNames)
    .option("--platform <preset>", `platform whose toolsets are enabled (default: ${DEFAULT_PLATFORM})`)
    .option("--yes", "approve what would ask, short of wiping a disk, the root or a home directory")
    .option("--json", "print JSON alone on stdout");
}

function addNames(list: string, earlier: string[] = []): string[] {
  return [...earlier, ...list.split(/[\s,]+/).filter((name) => name !== "")];
}
