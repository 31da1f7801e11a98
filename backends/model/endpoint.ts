import { checkBaseUrl, type ModelChoice, UnknownProviderError } from "../../runtime/apps/agent/model.ts";
import { ConfigError } from "../../runtime/config/config_error.ts";
import type { Environment } from "../../runtime/lib/environment.ts";
import type { ModelConfig } from "./config.ts";

const API_MODES = ["chat_completions", "anthropic_messages"] as const;

export interface Endpoint {
  baseUrl: string;
  mode: typeof API_MODES[number];
  apiKey?: string;
  /** The variable that holds the key, or should. An endpoint of the user's own has none. */
  keyName?: string;
  /** Set if the endpoint has no key, and uses the Nous Portal login's token instead. */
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

/** Where requests go, and with which key. A key is sent only to the endpoint that it was set for. */
export function resolveEndpoint(choice: ModelChoice, config: ModelConfig, env: Environment): Endpoint {
  const provider = choice.provider || config.provider;
  const isConfigured = provider === config.provider;

  const customUrl = choice.baseUrl || (isConfigured && config.base_url) || urlInEnvironment(provider, env);
  const portal = provider === NOUS ? portalEndpoint(customUrl, env) : undefined;
  const defaults = portal ??
    (customUrl
      ? endpointAt(customUrl, provider, env)
      : endpointByName(provider, choice.model || config.default || "", env));

  // The config's key and mode belong to the config's endpoint, if it names one.
  const inherits = isConfigured && (!config.base_url || originOf(config.base_url) === originOf(defaults.baseUrl));
  const mode = (inherits && config.api_mode) || defaults.mode;
  if (!isApiMode(mode)) throw new ConfigError(`model.api_mode is "${mode}". Use ${API_MODES.join(" or ")}.`);

  const origin = originOf(defaults.baseUrl);
  const ownKey = inherits && (!choice.baseUrl || origin === configuredOrigin(config, env)) && config.api_key;
  const apiKey = (choice.apiKey || ownKey || (defaults.keyName && env[defaults.keyName]))?.trim() || undefined;
  if (!apiKey && providerAt(defaults.baseUrl)) {
    throw new ConfigError(
      `There is no key for ${origin}. Save one with \`talaria config set ${defaults.keyName} KEY\`, ` +
        "or choose another provider with `talaria model`.",
    );
  }
  if (apiKey && !/^[ -~]+$/.test(apiKey)) {
    throw new ConfigError(`The key for ${origin} has characters that no key has. Paste it again.`);
  }
  return { ...defaults, mode, apiKey, usesLogin: portal !== undefined && !apiKey };
}

/** Where the config alone sends requests. */
function configuredOrigin({ provider, base_url, default: model = "" }: ModelConfig, env: Environment) {
  const url = base_url || urlInEnvironment(provider, env) || (provider === NOUS && portalUrlIn(env));
  if (url) return originOf(url);

  const isKnown = provider === "auto" || Object.hasOwn(PROVIDERS, provider);
  return isKnown ? originOf(endpointByName(provider, model, env).baseUrl) : undefined;
}

function portalUrlIn(env: Environment): string {
  return env.NOUS_INFERENCE_BASE_URL || NOUS_URL;
}

function urlInEnvironment(provider: string, env: Environment): string | undefined {
  if (provider === "anthropic") return env.ANTHROPIC_BASE_URL;
  return ["auto", "openai", "custom"].includes(provider) ? env.OPENAI_BASE_URL : undefined;
}

/**
 * A custom endpoint speaks OpenAI's protocol, unless Anthropic is named. It gets that provider's key only if the
 * provider's own variable, such as `OPENAI_BASE_URL`, names it too.
 */
function endpointAt(url: string, provider: string, env: Environment): Omit<Endpoint, "apiKey"> {
  checkBaseUrl(url);

  const name = provider === "anthropic" ? provider : "openai";
  const isProviders = originOf(url) === originOf(urlInEnvironment(name, env) ?? "");
  const like = providerAt(url) ?? (isProviders ? PROVIDERS[name]! : { mode: PROVIDERS[name]!.mode });
  const baseUrl = url.replace(/(\/chat\/completions|\/messages)?\/*$/, "");
  const lacksVersion = like.mode === "anthropic_messages" && !baseUrl.endsWith("/v1");
  return { ...like, baseUrl: lacksVersion ? `${baseUrl}/v1` : baseUrl };
}

/** The login's token is sent only to the portal's own origin, never to another URL given with the provider's name. */
function portalEndpoint(url: string | undefined, env: Environment): Omit<Endpoint, "apiKey"> | undefined {
  const portalUrl = portalUrlIn(env);
  if (url && originOf(url) !== originOf(portalUrl)) return undefined;
  return { ...endpointAt(url || portalUrl, NOUS, env), keyName: "NOUS_API_KEY" };
}

function endpointByName(provider: string, model: string, env: Environment): Omit<Endpoint, "apiKey"> {
  if (Object.hasOwn(PROVIDERS, provider)) return PROVIDERS[provider]!;
  if (provider !== "auto") {
    throw new UnknownProviderError(
      `The provider ${provider} needs an endpoint. Set model.base_url, or run \`talaria model\`.`,
    );
  }

  const preferred = model.startsWith("claude") ? [PROVIDERS.anthropic!] : [];
  const candidates = [...preferred, ...Object.values(PROVIDERS)];
  return candidates.find(({ keyName }) => env[keyName!]) ?? candidates[0]!;
}

function providerAt(url: string): Omit<Endpoint, "apiKey"> | undefined {
  return Object.values(PROVIDERS).find(({ baseUrl }) => originOf(baseUrl) === originOf(url));
}

function originOf(url: string): string | undefined {
  return URL.parse(url)?.origin;
}

function isApiMode(mode: string): mode is Endpoint["mode"] {
  return (API_MODES as readonly string[]).includes(mode);
}
