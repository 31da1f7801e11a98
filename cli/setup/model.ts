import { ConfigError, type ModelChoice } from "../../mod.ts";
import { resolveHome } from "../../runtime/config/folders.ts";
import { loadConfig, type LoadedConfig } from "../../runtime/config/load_config.ts";
import { setSecret } from "../../runtime/config/set_secret.ts";
import { fetchExtra } from "../../runtime/extras/mod.ts";
import { type Config, configSchema } from "../../tools/config_schema.ts";
import {
  checkModelOpens,
  NOUS,
  portalOf,
  PROVIDERS,
  resolveEndpoint,
  saveModel,
} from "../../tools/setup/model_settings.ts";
import { EXIT } from "../exit_status.ts";
import { type SharedFlags, UsageError } from "../flags.ts";
import { printNotice, stderr, stdout, warn } from "../ui/output.ts";
import { portalLogin } from "./portal_login.ts";

/** The variable that holds a custom endpoint's key, so that it does not overwrite OpenAI's. */
const OWN_KEY = "TALARIA_MODEL_KEY";

interface Flags extends SharedFlags, Pick<ModelChoice, "provider" | "baseUrl"> {
  login?: boolean;
  logout?: boolean;
}

export async function model(flags: Flags, name?: string): Promise<number> {
  const location = { home: resolveHome(), file: flags.config };
  const loaded = await loadConfig(configSchema, location);
  const portal = portalOf(location.home, loaded);
  const { login, logout, baseUrl, provider = login && name && !baseUrl ? NOUS : undefined } = flags;

  if (logout) stderr.line(await portal.logOut() ? "Logged out of Nous Portal." : "There was no login to Nous Portal.");
  if (login && !await portalLogin(portal)) return nothingSaved();

  const isByFlags = (name ?? provider ?? baseUrl) !== undefined;
  if (!isByFlags && (login || logout)) {
    if (flags.json) stdout.json({ logged_in: Boolean(login) }, { compact: true });
    return EXIT.success;
  }

  const canAsk = !flags.json && Deno.stdin.isTerminal() && Deno.stderr.isTerminal();
  if (!isByFlags && !canAsk) return show(location.home, loaded, flags);

  if (!isByFlags) await fetchExtra("menus", printNotice);
  const choice = isByFlags
    ? { model: name ?? loaded.config.model.default, provider, baseUrl }
    : await (await import("./ask_for_model.ts")).askForModel(loaded, portal);
  if (!choice) return nothingSaved();

  if (!choice.model?.trim()) throw new UsageError("Name the model too: talaria model NAME.");
  resolveEndpoint({ ...choice, apiKey: "any" }, loaded.config.model, loaded.env);

  const keyName = choice.baseUrl ? OWN_KEY : PROVIDERS[choice.provider ?? ""]?.keyName;
  if (choice.apiKey && keyName) await setSecret(location.home, keyName, choice.apiKey);

  const apiKey = choice.apiKey && choice.baseUrl ? `\${${OWN_KEY}}` : undefined;
  stderr.line(`Saved the model to ${await saveModel(location, loaded.config.model, { ...choice, apiKey })}.`);
  return show(location.home, await loadConfig(configSchema, location), flags);
}

function nothingSaved(): number {
  stderr.line("Nothing was saved.");
  return EXIT.interrupted;
}

function show(home: string, loaded: LoadedConfig<Config>, { json }: SharedFlags): number {
  const { config: { model }, env } = loaded;
  if (!model.default) throw new UsageError("No model is chosen. Give one: talaria model NAME [--base-url URL].");

  const { baseUrl } = resolveEndpoint({ apiKey: "any" }, model, env);
  if (json) stdout.json({ model: model.default, provider: model.provider, base_url: baseUrl }, { compact: true });
  else stdout.line(`${model.default} at ${baseUrl}`);

  try {
    checkModelOpens(home, loaded);
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    warn(error.message);
  }
  return EXIT.success;
}
