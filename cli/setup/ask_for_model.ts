import process from "node:process";
import { autocomplete, isCancel, type Option, password, select, text } from "@clack/prompts";
import type { ModelChoice } from "../../mod.ts";
import type { LoadedConfig } from "../../runtime/config/load_config.ts";
import type { Config } from "../../tools/config_schema.ts";
import { listModels, NOUS, type Portal, PROVIDERS } from "../../tools/setup/model_settings.ts";
import { portalLogin } from "./portal_login.ts";

const ON_STDERR = { output: process.stderr };
const CUSTOM = { value: "custom", hint: "any OpenAI-compatible endpoint, such as a local server" };
const PORTAL = { value: NOUS, label: "Nous Portal", hint: "log in, for its models and the Tool Gateway" };

/** Asks for a provider, its key or login if that is missing, and a model. Returns `undefined` if the user cancels. */
export async function askForModel(loaded: LoadedConfig<Config>, portal: Portal): Promise<ModelChoice | undefined> {
  const { config, env } = loaded;
  const provider = await select({
    ...ON_STDERR,
    message: "Which provider?",
    options: [...Object.keys(PROVIDERS).map((value) => ({ value })), PORTAL, CUSTOM],
    initialValue: config.model.base_url && config.model.provider !== NOUS ? CUSTOM.value : config.model.provider,
  });
  if (isCancel(provider)) return undefined;

  if (provider === NOUS) {
    if (!await portal.token() && !await portalLogin(portal)) return undefined;
    return await withName(
      { provider },
      await listModels({ provider, apiKey: await portal.token() }, config.model, env),
    );
  }

  const keyName = PROVIDERS[provider]?.keyName;
  const baseUrl = keyName ? undefined : await text({
    ...ON_STDERR,
    message: "Its base URL",
    placeholder: "http://localhost:8080/v1",
    initialValue: config.model.base_url,
    validate: (url = "") => /^https?:\/\/./.test(url) ? undefined : "It starts with http:// or https://.",
  });
  if (isCancel(baseUrl)) return undefined;

  const apiKey = keyName && env[keyName] ? undefined : await password({
    ...ON_STDERR,
    message: keyName ? `Your key, to be saved as ${keyName}` : "Its key, if it needs one",
    validate: (key) => keyName && !key?.trim() ? "This provider needs a key." : undefined,
  });
  if (isCancel(apiKey)) return undefined;

  const choice = { provider, baseUrl, apiKey: apiKey?.trim() };
  return await withName(choice, await listModels(choice, config.model, env));
}

async function withName(choice: ModelChoice, names: string[]): Promise<ModelChoice | undefined> {
  const question = { ...ON_STDERR, message: "Which model?" };

  /** Also offers what the user typed, because a server's list of models can be incomplete. */
  function options(this: { userInput: string }): Option<string>[] {
    const typed = this.userInput.trim();
    const listed = names.filter((name) => name.toLowerCase().includes(typed.toLowerCase())).map((value) => ({ value }));
    return typed === "" || names.includes(typed) ? listed : [...listed, { value: typed, hint: "not in its list" }];
  }

  const model = names.length > 0
    ? await autocomplete({ ...question, options, maxItems: 12 })
    : await text({ ...question, validate: (name) => name?.trim() ? undefined : "Give its name." });
  return isCancel(model) ? undefined : { ...choice, model };
}
