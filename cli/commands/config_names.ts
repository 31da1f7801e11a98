/** Lets `config set` check the names of toolsets, platforms and plugins, which the config's schema cannot know. */

import { createRuntime } from "../../mod.ts";
import type { Problem } from "../../runtime/config/check_settings.ts";
import { resolveHome } from "../../runtime/config/folders.ts";
import { nearest } from "../../runtime/lib/nearest.ts";
import { misspeltPlugins, pluginNames } from "../../runtime/plugins/load_plugins.ts";
import type { Config } from "../../tools/config_schema.ts";
import { unknownToolsets } from "../../tools/setup/toolset_names.ts";
import { platformLists } from "../../tools/setup/toolset_resolver.ts";
import type { SharedFlags } from "../flags.ts";

/** Removes the saved lists, so that a mistake in one does not prevent its own correction. */
const WITHOUT_LISTS: object = {
  toolsets: null,
  platform_toolsets: null,
  agent: null,
  plugins: { disabled: null },
  server: null,
};

export async function nameChecker(flags: SharedFlags): Promise<(config: Config) => Problem[]> {
  const options = { configFile: flags.config, serversFile: flags.servers, config: WITHOUT_LISTS, onNotice() {} };
  await using runtime = await createRuntime(options);

  const plugins = await pluginNames(resolveHome());
  const known = [...runtime.listTools({ all: true }), ...runtime.listToolsets()].map(({ name }) => name).concat(
    plugins,
  );

  return (config) => [
    ...unknownToolsets(config, known),
    ...misspeltPlugins(config.plugins.disabled, plugins).map((message) => ({ path: ["plugins", "disabled"], message })),
    ...problemsWithTokens(config, known),
  ];
}

function problemsWithTokens(config: Config, known: string[]): Problem[] {
  const platforms = Object.keys(platformLists(config));

  return Object.entries(config.server.tokens).flatMap(([name, { preset, toolsets = [] }]) => {
    const path = ["server", "tokens", name];
    const problems: Problem[] = unknownToolsets(config, known, [[[...path, "toolsets"], toolsets]]);
    if (preset === undefined || platforms.includes(preset)) return problems;

    const message = `No platform is named "${preset}". The nearest names are: ${
      nearest(preset, platforms).join(", ")
    }.`;
    return [...problems, { path: [...path, "preset"], message }];
  });
}
