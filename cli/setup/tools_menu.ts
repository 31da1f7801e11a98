import { resolveHome } from "../../runtime/config/folders.ts";
import { type ConfigLocation, loadConfig } from "../../runtime/config/load_config.ts";
import { setConfigValue, updateConfigValue } from "../../runtime/config/set_config_value.ts";
import { setSecret } from "../../runtime/config/set_secret.ts";
import { fetchExtra } from "../../runtime/extras/mod.ts";
import { type Config, configSchema } from "../../tools/config_schema.ts";
import { DEFAULT_PLATFORM } from "../../tools/presets.ts";
import { platformLists } from "../../tools/setup/toolset_resolver.ts";
import { EXIT } from "../exit_status.ts";
import { type SharedFlags, UsageError } from "../flags.ts";
import { openRuntime } from "../open_runtime.ts";
import { printNotice, stderr } from "../ui/output.ts";

export async function toolsMenu(flags: SharedFlags, unknownCommand?: string): Promise<number> {
  if (unknownCommand !== undefined) {
    throw new UsageError(`There is no command "tools ${unknownCommand}". See \`talaria tools --help\`.`);
  }
  if (!Deno.stdin.isTerminal() || !Deno.stderr.isTerminal()) {
    throw new UsageError(
      "The menu needs a terminal. Without one, use `talaria tools list` and " +
        `\`talaria config set toolsets.${DEFAULT_PLATFORM} '[file, terminal]'\`.`,
    );
  }

  const location = { home: resolveHome(), file: flags.config };
  const loaded = await loadConfig(configSchema, location);
  await using runtime = await openRuntime(flags);

  await fetchExtra("menus", printNotice);
  const { askForServices, askForToolsets } = await import("./ask_for_tools.ts");

  const choice = await askForToolsets(platformLists(loaded.config), runtime.listToolsets(), flags.platform);
  const services = choice && await askForServices(loaded, location.home);
  if (!choice || !services) {
    stderr.line("Nothing was saved.");
    return EXIT.interrupted;
  }

  const file = await save(loaded.config, location, choice.platform, choice.toolsets);
  stderr.line(`Saved toolsets.${choice.platform} to ${file}.`);

  for (const [section, { settings, variables }] of services) {
    for (const [name, value] of Object.entries(variables)) {
      stderr.line(`Saved ${name} to ${await setSecret(location.home, name, value)}.`);
    }
    for (const [key, value] of Object.entries(settings)) {
      stderr.line(`Saved ${section}.${key} to ${await setConfigValue(configSchema, location, [section, key], value)}.`);
    }
  }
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
