import type { ModelChoice } from "../mod.ts";
import { parseCount } from "./parse_integer.ts";

export interface ModelFlags extends Omit<ModelChoice, "maxTokens" | "extraBody"> {
  maxTokens?: string;
}

export function modelChoiceOf(
  { model, provider, baseUrl, apiKey, reasoningEffort, maxTokens }: ModelFlags,
): ModelChoice {
  return { model, provider, baseUrl, apiKey, reasoningEffort, maxTokens: parseCount(maxTokens, "--max-tokens") };
}
