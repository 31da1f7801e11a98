import { join, resolve } from "node:path";
import type { z } from "zod";
import { isRecord } from "../lib/json.ts";
import { checkSettings, type Problem } from "./check_settings.ts";
import { ConfigError } from "./config_error.ts";
import { type LoadedEnvironment, loadEnvironment } from "./dotenv.ts";
import { expandVariables } from "./expand_variables.ts";
import { formatKeyPath, type KeyPath, startsWith, valueAt } from "./key_path.ts";
import { classifyUnknownKeys, SchemaOutline } from "./known_keys.ts";
import { brokenLinkWarnings, readTextFile, withUnixLineEnds } from "./read_text.ts";
import type { YamlSource } from "./yaml_source.ts";

const MAX_ERRORS = 10;

export interface ConfigLocation {
  home: string;
  /** By default `config.yaml` in the home folder. */
  file?: string;
}

export interface LoadedConfig<Config> extends LoadedEnvironment {
  config: Config;
  /** The absolute path of the config file, which may not exist. */
  file: string;
}

export function configFileOf({ home, file }: ConfigLocation): string {
  return resolve(file ?? join(home, "config.yaml"));
}

/** Reads the config file and `.env`, and merges `overrides` over the file. Throws a `ConfigError` for bad settings. */
export async function loadConfig<Schema extends z.ZodType>(
  schema: Schema,
  { overrides, ...location }: ConfigLocation & { overrides?: unknown },
): Promise<LoadedConfig<z.output<Schema>>> {
  const file = configFileOf(location);
  const source = await readSource(file, { required: location.file !== undefined });
  const environment = await loadEnvironment(location.home);

  const settings = mergeSettings(source?.value ?? {}, overrides ?? undefined);
  const { expanded, unset } = expandVariables(settings, environment.env);
  const { config, problems, unknownKeys } = checkSettings(schema, expanded);

  const unknown = unknownKeys.length > 0
    ? classifyUnknownKeys(unknownKeys, settings, new SchemaOutline(schema))
    : undefined;
  const unsetInUse = unset.filter(({ path }) => !unknownKeys.some((dropped) => startsWith(path, dropped)))
    .map(({ path, name }) => ({ path, message: `The variable ${name} is not set, in the environment or in .env.` }));

  function locate({ path, message }: Problem): string {
    const where = locationOf(path);
    return path.length === 0 ? `${where}: ${message}` : `${where}: ${formatKeyPath(path)}: ${message}`;
  }

  function locationOf(path: KeyPath): string {
    if (!source || (path.length > 0 && valueAt(overrides, path) !== undefined)) return "The config option";
    return `${file}:${source.lineOf(path)}`;
  }

  const errors = [...unknown?.errors ?? [], ...problems];
  if (config === undefined || errors.length > 0) {
    const causes = unsetInUse.filter(({ path }) => problems.some((problem) => startsWith(path, problem.path)));
    throw new ConfigError([...causes, ...errors].slice(0, MAX_ERRORS).map(locate).join("\n"));
  }

  const warnings = source ? [] : brokenLinkWarnings(file);
  warnings.push(...[...unknown?.warnings ?? [], ...unsetInUse].map(locate));
  return { ...environment, config, file, warnings: [...environment.warnings, ...warnings] };
}

async function readSource(file: string, { required }: { required: boolean }): Promise<YamlSource | undefined> {
  const text = await readTextFile(file);
  if (text === undefined && required) throw new ConfigError(`The config file ${file} does not exist.`);
  if (!text?.trim()) return undefined;

  const { YamlSource } = await import("./yaml_source.ts");
  return new YamlSource(withUnixLineEnds(text), file);
}

/** Merges `over` into `base`: maps merge, and anything else replaces. Keys that end up null are dropped. */
export function mergeSettings(base: unknown, over: unknown): unknown {
  if (over === undefined) return isRecord(base) ? mergeSettings({}, base) : base;
  if (!isRecord(over)) return over;

  const under = new Map(isRecord(base) ? Object.entries(base) : []);
  const above = new Map(Object.entries(over));
  const keys = new Set([...under.keys(), ...above.keys()]);

  const merged = Array.from(keys, (key) => [key, mergeSettings(under.get(key), above.get(key))]);
  return Object.fromEntries(merged.filter(([, value]) => value !== null && value !== undefined));
}
