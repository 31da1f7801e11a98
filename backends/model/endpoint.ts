import { checkBaseUrl, type ModelChoice, UnknownProvider } from "../../runtime/apps/agent/model.ts";
import { ConfigError } from "../../runtime/config/config_error.ts";
import type { Environment } from "../../runtime/lib/environment.ts";
import type { ModelConfig } from "./config.ts";

const API_MODES = ["chat_completions", "anthropic_messages"] as const;

export interface Endpoint {
  baseUrl: string;
  mode: typeof API_MODES[number];
  apiKey?: string;
  /** The variable that holds the key, or should. */
  keyName: string;
  /** It has no key, and takes the token of the login to Nous Portal. */
  usesLogin?: boolean;
}

/** In the order in which `auto` looks for their keys. */
export const PROVIDERS: Readonly<Record<string, Omit<Endpoint, "apiKey">>> = {
  openrouter: { baseUrl: "https://openrouter.ai/api/v1", mode: "chat_completions", keyName: "OPENROUTER_API_KEY" },
  openai: { baseUrl: "https://api.openai.com/v1", mode: "chat_completions", keyName: "OPENAI_API_KEY" },
  anthropic: { baseUrl: "https://api.anthropic.com/v1", mode: "anthropic_messages", keyName: "ANTHROPIC_API_KEY" },
};

export const NOUS = "nous";
const NOUS_URL = "https://inference-api.nousresearch.com/v1";

/** Where requests go, and with which key. A provider's key is never sent to another provider. */
export function resolveEndpoint(choice: ModelChoice, config: ModelConfig, env: Environment): Endpoint {
  const provider = choice.provider || config.provider;
  const isConfigured = provider === config.provider;

  const ownUrl = choice.baseUrl || (isConfigured && config.base_url) || urlInEnvironment(provider, env);
  const portal = provider === NOUS ? atPortal(ownUrl, env) : undefined;
  const usual = portal ?? (ownUrl ? at(ownUrl, provider) : byName(provider, choice.model || config.default || "", env));

  // The config's key and mode belong to the config's endpoint, if it names one.
  const inherits = isConfigured && (!config.base_url || originOf(config.base_url) === originOf(usual.baseUrl));
  const mode = (inherits && config.api_mode) || usual.mode;
  if (!isApiMode(mode)) throw new ConfigError(`model.api_mode is "${mode}". Use ${API_MODES.join(" or ")}.`);

  const apiKey = (choice.apiKey || (inherits && config.api_key) || env[usual.keyName])?.trim() || undefined;
  if (!apiKey && hostedAt(usual.baseUrl)) {
    throw new ConfigError(
      `There is no key for ${originOf(usual.baseUrl)}. Save one with \`talaria config set ${usual.keyName} KEY\`, ` +
        "or choose another provider with `talaria model`.",
    );
  }
  if (apiKey && !/^[ -~]+$/.test(apiKey)) {
    throw new ConfigError(`The key for ${originOf(usual.baseUrl)} has characters that no key has. Paste it again.`);
  }
  return { ...usual, mode, apiKey, usesLogin: portal !== undefined && !apiKey };
}

function urlInEnvironment(provider: string, env: Environment): string | undefined {
  if (provider === "anthropic") return env.ANTHROPIC_BASE_URL;
  return ["auto", "openai", "custom"].includes(provider) ? env.OPENAI_BASE_URL : undefined;
}

/** An endpoint of the user's own is taken for OpenAI's, as OpenAI's libraries take it, unless the provider is named. */
function at(url: string, provider: string): Omit<Endpoint, "apiKey"> {
  checkBaseUrl(url);

  const like = hostedAt(url) ?? (provider === "anthropic" ? PROVIDERS.anthropic! : PROVIDERS.openai!);
  const baseUrl = url.replace(/(\/chat\/completions|\/messages)?\/*$/, "");
  const lacksVersion = like.mode === "anthropic_messages" && !baseUrl.endsWith("/v1");
  return { ...like, baseUrl: lacksVersion ? `${baseUrl}/v1` : baseUrl };
}

/** The login's token goes to the portal's own endpoint, and to no other that is given beside the provider's name. */
function atPortal(url: string | undefined, env: Environment): Omit<Endpoint, "apiKey"> | undefined {
  const portalUrl = env.NOUS_INFERENCE_BASE_URL || NOUS_URL;
  if (url && originOf(url) !== originOf(portalUrl)) return undefined;
  return { ...at(url || portalUrl, NOUS), keyName: "NOUS_API_KEY" };
}

function byName(provider: string, model: string, env: Environment): Omit<Endpoint, "apiKey"> {
  if (Object.hasOwn(PROVIDERS, provider)) return PROVIDERS[provider]!;
  if (provider !== "auto") {
    throw new UnknownProvider(
      `The provider ${provider} needs an endpoint. Set model.base_url, or run \`talaria model\`.`,
    );
  }

  const likeliest = model.startsWith("claude") ? [PROVIDERS.anthropic!] : [];
  const candidates = [...likeliest, ...Object.values(PROVIDERS)];
  return candidates.find(({ keyName }) => env[keyName]) ?? candidates[0]!;
}

function hostedAt(url: string): Omit<Endpoint, "apiKey"> | undefined {
  return Object.values(PROVIDERS).find(({ baseUrl }) => originOf(baseUrl) === originOf(url));
}

function originOf(url: string): string | undefined {
  return URL.parse(url)?.origin;
}

function isApiMode(mode: string): mode is Endpoint["mode"] {
  return (API_MODES as readonly string[]).includes(mode);
}
