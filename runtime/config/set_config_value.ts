import type { z } from "zod";
import { isRecord } from "../lib/json.ts";
import { checkSettings, type Problem } from "./check_settings.ts";
import { ConfigError } from "./config_error.ts";
import { loadEnvironment } from "./dotenv.ts";
import { expandVariables } from "./expand_variables.ts";
import { formatKeyPath, startsWith, valueAt, withValueAt } from "./key_path.ts";
import { requireKnownKey, SchemaOutline, unknownKey } from "./known_keys.ts";
import { configFileOf, type ConfigLocation, mergeSettings } from "./load_config.ts";
import { rewriteFile } from "./rewrite_file.ts";

interface Target<Config> extends ConfigLocation {
  signal?: AbortSignal;
  /** Finds mistakes that the schema cannot, in the config as it would be. */
  check?(config: Config): Problem[];
}

/** Saves one value to the config file, keeping its comments and layout. Returns the file's path. */
export function setConfigValue<Config>(
  schema: z.ZodType<Config>,
  target: Target<Config>,
  keyPath: string | readonly string[],
  value: unknown,
): Promise<string> {
  return updateConfigValue(schema, target, keyPath, () => value);
}

/**
 * Like `setConfigValue`, for a value that depends on the one in the file, such as a list with one more item. No other
 * writer comes between the two. `update` gets the value as written: no default, and no variable expanded.
 */
export async function updateConfigValue<Config>(
  schema: z.ZodType<Config>,
  target: Target<Config>,
  keyPath: string | readonly string[],
  update: (written: unknown) => unknown,
): Promise<string> {
  const path = typeof keyPath === "string" ? keyPath.split(".") : keyPath;
  requireKnownKey(path, new SchemaOutline(schema));

  const file = configFileOf(target);
  const { env } = await loadEnvironment(target.home);
  const [{ YamlSource }, { editYaml }] = await Promise.all([import("./yaml_source.ts"), import("./edit_yaml.ts")]);

  function edit(text: string): string {
    const settings = new YamlSource(text, file).value;
    const value = update(valueAt(settings, path));

    const problems = [
      ...nonSections(settings, path),
      ...validate(schema, withValueAt(settings, path, value), path, env, target.check),
    ];
    if (problems.length === 0) return editYaml(text, path, value);

    const lines = problems.map((problem) => `${formatKeyPath(problem.path) || file}: ${problem.message}`);
    throw new ConfigError(`${lines.join("\n")} Nothing was saved.`);
  }

  await rewriteFile(file, edit, { signal: target.signal });
  return file;
}

/** Finds values that sit where the path needs a section. Setting the path would overwrite them. */
function nonSections(settings: unknown, path: readonly string[]): Problem[] {
  return path.map((_, depth) => path.slice(0, depth))
    .filter((section) => !isRecord(valueAt(settings, section) ?? {}))
    .map((section) => ({ path: section, message: "This is not a section of keys and values. Replace it whole." }));
}

/** Checks only the value at `path`, so that a file with two mistakes can be fixed one at a time. */
function validate<Config>(
  schema: z.ZodType<Config>,
  settings: unknown,
  path: readonly string[],
  env: Record<string, string>,
  check: Target<Config>["check"],
): Problem[] {
  const { expanded } = expandVariables(mergeSettings({}, settings), env);
  const { config, problems, unknownKeys } = checkSettings(schema, expanded);
  if (config !== undefined && check) problems.push(...check(config));

  const unknown = unknownKeys.filter((key) => startsWith(key, path));
  return [
    ...unknown.map((key) => unknownKey(key, new SchemaOutline(schema))),
    ...problems.filter((problem) => startsWith(problem.path, path) || startsWith(path, problem.path)),
  ];
}
