import { join } from "node:path";
import { ConfigError } from "../config/config_error.ts";
import type { Environment } from "../lib/environment.ts";
import { messageOf } from "../lib/errors.ts";
import { intendedName } from "../lib/nearest.ts";
import type { Notify } from "../lib/notice.ts";
import type { Registry } from "../tool/registry.ts";
import type { Tool } from "../tool/tool.ts";
import type { PluginsConfig } from "./config.ts";
import type { Plugin, PluginDeps } from "./plugin.ts";

/** Every plugin may read these. Without them, the programs that it starts could not be found. */
const ALWAYS_PASSED = ["PATH", "HOME"];

interface Deps extends PluginDeps {
  home: string;
  config: PluginsConfig;
  env: Environment;
  registry: Registry;
  notify: Notify;
}

/** Registers each `plugins/<name>/mod.ts` as the toolset `<name>`. A broken one is reported, and the rest load. */
export async function loadPlugins({ home, config, env, registry, notify, ...deps }: Deps): Promise<Plugin[]> {
  const root = join(home, "plugins");
  const names = chosenPlugins(await pluginNames(home), config);
  if (names.length === 0) return [];

  const [{ Plugin }, { default: pLimit }] = await Promise.all([import("./plugin.ts"), import("p-limit")]);

  async function load(name: string): Promise<{ plugin: Plugin; tools: Tool[] }> {
    if (!registry.problemWithName(name)) throw new Error("A toolset, preset or tool has that name. Rename its folder.");

    const passed = [...ALWAYS_PASSED, ...Object.hasOwn(config.env, name) ? config.env[name]! : []];
    const variables = Object.fromEntries(passed.map((variable) => [variable, env[variable] ?? ""]));

    const plugin = new Plugin(name, await Deno.realPath(join(root, name)), variables, deps);
    return { plugin, tools: await plugin.load() };
  }

  // Each plugin has a time limit for loading, which it should not spend waiting for a core.
  const inTurn = pLimit(navigator.hardwareConcurrency);
  const attempts = await Promise.allSettled(names.map((name) => inTurn(load, name)));

  return attempts.flatMap((attempt, index) => {
    try {
      if (attempt.status === "rejected") throw attempt.reason;
      registry.add(attempt.value.plugin.name, attempt.value.tools);
      return [attempt.value.plugin];
    } catch (error) {
      notify({ level: "warning", message: `The plugin ${names[index]} did not load: ${messageOf(error)}` });
      return [];
    }
  });
}

function chosenPlugins(installed: string[], { enabled = installed, disabled }: PluginsConfig): string[] {
  const [problem] = misspeltPlugins(disabled, installed);
  if (problem) throw new ConfigError(`plugins.disabled: ${problem}`);

  return installed.filter((name) => enabled.includes(name) && !disabled.includes(name));
}

/** A message for each name that is close to a plugin's. Any other name may be that of a plugin of Hermes. */
export function misspeltPlugins(names: readonly string[], installed: readonly string[]): string[] {
  return names.flatMap((name) => {
    const meant = !installed.includes(name) && intendedName(name, installed);
    return meant ? `No plugin is named "${name}". Did you mean ${meant}?` : [];
  });
}

/** The plugins in a home folder, whether or not they load. */
export async function pluginNames(home: string): Promise<string[]> {
  const entries = await Array.fromAsync(Deno.readDir(join(home, "plugins"))).catch(() => []);
  return entries.filter(({ name, isFile }) => !isFile && !name.startsWith(".")).map(({ name }) => name).sort();
}
