import { loadEnvironment } from "../../runtime/config/dotenv.ts";
import { resolveHome } from "../../runtime/config/folders.ts";
import { valueAt } from "../../runtime/config/key_path.ts";
import { requireKnownKey, SchemaOutline } from "../../runtime/config/known_keys.ts";
import { loadConfig } from "../../runtime/config/load_config.ts";
import { isSecretName } from "../../runtime/config/set_secret.ts";
import { configSchema } from "../../tools/config_schema.ts";
import { EXIT } from "../exit_status.ts";
import type { SharedFlags } from "../shared_flags.ts";
import { stdout, warn } from "../ui/output.ts";
import { UsageError } from "../usage_error.ts";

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
