import { z } from "zod";
import type { ModelChoice, OpenModel } from "../../runtime/apps/agent/model.ts";
import { ConfigError } from "../../runtime/config/config_error.ts";

const modelSection = z.strictObject({
  model: z.string().optional().describe("The model's name. By default, that of the main one."),
  provider: z.string().optional().describe("By default, that of the main model."),
  base_url: z.string().optional().describe("The endpoint. By default, that of the main model."),
  api_key: z.string().optional().describe("The key for that endpoint."),
  extra_body: z.record(z.string(), z.unknown()).optional().describe("More fields for each request."),
});

const nameOrSection = z.union([modelSection, z.string()]).optional();

/** Keys at the top of the config. */
export const visionConfig = z.object({
  vision_model: nameOrSection.describe("The model that looks at images if the main one cannot."),
  auxiliary_model: nameOrSection.describe("The model that looks at images if neither of those can."),
  auxiliary: z.strictObject({
    vision: modelSection.optional().describe("As in Hermes: the model that looks at images, ahead of the main one."),
  }).optional(),
});

export interface VisionDeps {
  config: z.output<typeof visionConfig>;
  openModel: OpenModel;
}

/** In Hermes, these provider names mean the main model's provider. */
const MAIN_PROVIDER_ALIASES = ["auto", "main"];

/** The models to try, in order. Each is given as overrides of the main model. */
export function visionChoices({ auxiliary, vision_model, auxiliary_model }: VisionDeps["config"]): ModelChoice[] {
  return [choiceOf(auxiliary?.vision), {}, choiceOf(vision_model), choiceOf(auxiliary_model)]
    .filter((choice) => choice !== undefined);
}

/** Why no model is available for images, or `undefined`. A chat's or a batch's model counts once it is open. */
export function visionUnavailableReason({ config, openModel }: VisionDeps): string | undefined {
  if (openModel.hasOpened) return undefined;

  const reasons = visionChoices(config).map((choice) => {
    try {
      openModel(choice);
      return undefined;
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      return error.message;
    }
  });
  if (reasons.includes(undefined)) return undefined;
  return `Images need a model that can see: the main one, or vision_model. ${reasons.at(-1)}`;
}

/** Hermes writes every key, with "" for those that are not set. */
function choiceOf(given: z.output<typeof nameOrSection>): ModelChoice | undefined {
  const section = typeof given === "string" ? { model: given } : given ?? {};
  const { model, base_url: baseUrl, api_key: apiKey, extra_body: extraBody } = section;
  const provider = MAIN_PROVIDER_ALIASES.includes(section.provider ?? "") ? undefined : section.provider;

  return model || provider || baseUrl ? { model, provider, baseUrl, apiKey, extraBody } : undefined;
}
