import { createRuntime, type Runtime } from "../mod.ts";
import { stderr, warn } from "./output.ts";
import type { SharedFlags } from "./shared_flags.ts";

export function openRuntime(flags: SharedFlags): Promise<Runtime> {
  return createRuntime({
    workspace: flags.workspace,
    configFile: flags.config,
    platform: flags.platform,
    toolsets: flags.toolsets,
    approve: flags.yes ? () => "once" : undefined,
    onNotice({ level, message }) {
      if (level === "warning") warn(message);
      else stderr.line(message);
    },
  });
}
