import { resolveHome } from "../../runtime/config/folders.ts";
import { parseSetting } from "../../runtime/config/parse_setting.ts";
import { setConfigValue } from "../../runtime/config/set_config_value.ts";
import { isSecretName, setSecret } from "../../runtime/config/set_secret.ts";
import { configSchema } from "../../tools/config_schema.ts";
import { EXIT } from "../exit_status.ts";
import type { SharedFlags } from "../shared_flags.ts";
import { stderr, stdout, warn } from "../ui/output.ts";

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

function saveSetting(key: string, text: string, flags: SharedFlags): Promise<string> {
  const value = parseSetting(configSchema, key, text);
  return setConfigValue(configSchema, { home: resolveHome(), file: flags.config }, key, value);
}
