import { resolveHome } from "../runtime/config/home.ts";
import { type ConfigLocation, loadConfig } from "../runtime/config/load_config.ts";
import { setConfigValue, updateConfigValue } from "../runtime/config/set_config_value.ts";
import { type Config, configSchema } from "../tools/config_schema.ts";
import { platformLists } from "../tools/platforms.ts";
import { DEFAULT_PLATFORM } from "../tools/presets.ts";
import { EXIT } from "./exit_status.ts";
import { openRuntime } from "./open_runtime.ts";
import { stderr } from "./output.ts";
import type { SharedFlags } from "./shared_flags.ts";
import { UsageError } from "./usage_error.ts";

export async function toolsMenu(flags: SharedFlags, stray?: string): Promise<number> {
  if (stray !== undefined) throw new UsageError(`There is no command "tools ${stray}". See \`talaria tools --help\`.`);
  if (!Deno.stdin.isTerminal() || !Deno.stderr.isTerminal()) {
    throw new UsageError(
      "The menu needs a terminal. Without one, use `talaria tools list` and " +
        `\`talaria config set toolsets.${DEFAULT_PLATFORM} '[file, terminal]'\`.`,
    );
  }

  const location = { home: resolveHome(), file: flags.config };
  const { config } = await loadConfig(configSchema, location);
  await using runtime = await openRuntime(flags);

  const { askForToolsets } = await import("./ask_for_toolsets.ts");
  const choice = await askForToolsets(platformLists(config), runtime.listToolsets(), flags.platform);
  if (!choice) {
    stderr.line("Nothing was saved.");
    return EXIT.interrupted;
  }

  const file = await save(config, location, choice.platform, choice.toolsets);
  stderr.line(`Saved toolsets.${choice.platform} to ${file}.`);
  return EXIT.success;
}

function save(config: Config, location: ConfigLocation, platform: string, toolsets: string[]): Promise<string> {
  if (!Array.isArray(config.toolsets)) return setConfigValue(configSchema, location, ["toolsets", platform], toolsets);

  // Hermes' flat list becomes the default platform's entry, unless platform_toolsets was already overruling it.
  return updateConfigValue(configSchema, location, "toolsets", (flatList) => {
    const kept = config.platform_toolsets.cli ? {} : { [DEFAULT_PLATFORM]: flatList };
    return { ...kept, [platform]: toolsets };
  });
}
