import { loadEnvironment } from "../../runtime/config/dotenv.ts";
import { resolveHome } from "../../runtime/config/folders.ts";
import { valueAt } from "../../runtime/config/key_path.ts";
import { requireKnownKey, SchemaOutline } from "../../runtime/config/known_keys.ts";
import { loadConfig } from "../../runtime/config/load_config.ts";
import { parseSetting } from "../../runtime/config/parse_setting.ts";
import { setConfigValue } from "../../runtime/config/set_config_value.ts";
import { isSecretName, setSecret } from "../../runtime/config/set_secret.ts";
import { configSchema } from "../../tools/config_schema.ts";
import { EXIT } from "../exit_status.ts";
import { type SharedFlags, UsageError } from "../flags.ts";
import { stderr, stdout, warn } from "../ui/output.ts";

/** The keys whose values can name toolsets, platforms or plugins. */
const HOLDS_NAMES =
  /^((platform_)?toolsets|agent\.disabled_toolsets|plugins\.disabled|server\.tokens)\b|^(agent|plugins|server)$/;

export async function configGet(flags: SharedFlags, key: string): Promise<number> {
  const value = isSecretName(key) ? await readSecret(key) : await readSetting(key, flags);

  if (typeof value === "string" && !flags.json) stdout.line(value);
  else stdout.json(value, { compact: flags.json });
  return EXIT.success;
}

async function readSecret(name: string): Promise<string> {
  const { env, warnings } = await loadEnvironment(resolveHome());
  warnings.forEach(warn);

  const value = env[name];
  if (value === undefined) throw new UsageError(`${name} is not set, in the environment or in .env.`);
  return value;
}

async function readSetting(key: string, flags: SharedFlags): Promise<unknown> {
  const path = key.split(".");
  requireKnownKey(path, new SchemaOutline(configSchema));

  const { config, warnings } = await loadConfig(configSchema, { home: resolveHome(), file: flags.config });
  warnings.forEach(warn);
  return valueAt(config, path) ?? null;
}

export async function configSet(flags: SharedFlags, key: string, text: string): Promise<number> {
  const file = isSecretName(key) ? await saveSecret(key, text) : await saveSetting(key, text, flags);

  if (flags.json) stdout.json({ key, file }, { compact: true });
  else stderr.line(`Saved ${key} to ${file}.`);
  return EXIT.success;
}

function saveSecret(name: string, value: string): Promise<string> {
  const inherited = Deno.env.get(name) ?? value;
  if (inherited !== value) warn(`${name} is also set in the environment, which wins over .env.`);

  return setSecret(resolveHome(), name, value);
}

async function saveSetting(key: string, text: string, flags: SharedFlags): Promise<string> {
  const value = parseSetting(configSchema, key, text);
  const check = HOLDS_NAMES.test(key) ? await (await import("./config_names.ts")).nameChecker(flags) : undefined;
  return setConfigValue(configSchema, { home: resolveHome(), file: flags.config, check }, key, value);
}
