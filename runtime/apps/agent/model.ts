import { ConfigError } from "../../config/config_error.ts";
import type { Principal, Scope } from "../../tool/scope.ts";
import type { ToolSchema } from "../../tool/user_tool.ts";
import type { AssistantMessage, Message } from "./message.ts";

export const REASONING_EFFORTS = ["none", "minimal", "low", "medium", "high", "xhigh"] as const;

/** Which model to talk to, and how. What is left out comes from `model` in the config. */
export interface ModelChoice {
  model?: string;
  provider?: string;
  baseUrl?: string;
  apiKey?: string;
  /** The most tokens in one reply. */
  maxTokens?: number;
  reasoningEffort?: typeof REASONING_EFFORTS[number];
  /** More fields for each request to an OpenAI-compatible endpoint. */
  extraBody?: Record<string, unknown>;
}

export interface Tokens {
  input: number;
  output: number;
}

export type ModelEvent =
  | { type: "text" | "reasoning"; text: string }
  /** The request failed and will be made again, so the text of this reply so far no longer counts. */
  | { type: "retry"; reason: string; seconds: number };

export interface Image {
  bytes: Uint8Array;
  /** Such as `image/png`. */
  mediaType: string;
}

export interface ModelRequest {
  system?: string;
  messages: readonly Message[];
  /** Shown with the last of the user's messages. They are no part of it, and so are never stored. */
  images?: readonly Image[];
  tools?: readonly ToolSchema[];
  temperature?: number;
  signal: AbortSignal;
  onEvent?(event: ModelEvent): void;
}

export interface Reply {
  message: AssistantMessage;
  /** `length` if the limit on tokens cut it short, `filtered` if the provider withheld some of it. */
  finish: "stop" | "length" | "filtered";
  tokens: Tokens;
}

export interface Model {
  readonly name: string;
  /** What it was opened with. */
  readonly choice: ModelChoice;
  /** Whether its endpoint answered the latest request with 401. */
  readonly isKeyRefused: boolean;
  /** Tries again where that may help, and then rejects with an error that a person can act on. */
  reply(request: ModelRequest): Promise<Reply>;
}

/** A principal whose calls a model makes. Any `Principal` can be read as one. */
export interface AgentPrincipal extends Principal {
  readonly model?: Model;
  /** The id of the chat that the work is part of, if any. */
  readonly chat?: string;
}

/** The model and the chat behind a scope's calls, if there are any. */
export function agentOf(scope: Scope): AgentPrincipal {
  return scope.principal;
}

export interface OpenModel {
  /** Throws a `ConfigError` if no model is chosen, or its key is missing. It makes no request. */
  (choice?: ModelChoice): Model;
  /** Whether it has opened any. A chat or a batch may have a model that the config does not name. */
  readonly hasOpened?: boolean;
}

/** No endpoint is known for the provider that was chosen. */
export class UnknownProvider extends ConfigError {}

/** A model has said that it takes no images at all. */
export class CannotSee extends Error {}

/** `changes` laid over `base`. A key goes with its endpoint, and never to another. */
export function changedChoice(base: ModelChoice, changes: ModelChoice): ModelChoice {
  const given: ModelChoice = Object.fromEntries(Object.entries(changes).filter(([, value]) => value));
  const { apiKey: _key, baseUrl, provider, ...portable } = base;

  const differs = (own?: string, other?: string) => other !== undefined && other !== own;
  const namesEndpoint = baseUrl !== undefined || provider !== undefined;
  const moves = namesEndpoint && (differs(baseUrl, given.baseUrl) || (!baseUrl && differs(provider, given.provider)));
  return { ...moves ? portable : base, ...given };
}

export function checkBaseUrl(url: string): void {
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
    throw new ConfigError(`The model's base URL is "${url}". Give a whole one, such as http://localhost:8080/v1.`);
  }
}
