import type { ToolSchema } from "../catalog.ts";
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

export interface ModelRequest {
  system?: string;
  messages: readonly Message[];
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
  /** Tries again where that may help, and then rejects with an error that a person can act on. */
  reply(request: ModelRequest): Promise<Reply>;
}

/** Throws a `ConfigError` if no model is chosen, or its key is missing. It makes no request. */
export type OpenModel = (choice?: ModelChoice) => Model;
