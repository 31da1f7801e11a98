import { z } from "zod";
import { splitReasoning } from "../../runtime/apps/agent/message.ts";
import { type Model, modelFor, type OpenModel } from "../../runtime/apps/agent/model.ts";
import { messageOf, ToolError } from "../../runtime/lib/errors.ts";
import type { Secrets } from "../../runtime/lib/secrets.ts";
import { defineTool, type Tool } from "../../runtime/tool/tool.ts";

export const moaConfig = z.strictObject({
  reference_models: z.array(z.string()).default([])
    .describe("The models that draft an answer. By default, the main model drafts four."),
  aggregator_model: z.string().optional().describe("The model that merges the drafts. By default, the main one."),
}).prefault({});

const DEFAULT_DRAFTS = 4;
const DRAFT_TEMPERATURE = 0.6;
const MERGE_TEMPERATURE = 0.4;

const UNFINISHED = { length: "cut short. Raise model.max_tokens", filtered: "withheld by its provider" };

const MERGE =
  "Several models have each drafted an answer to the user's request. Their drafts follow, as a JSON list. " +
  "Any of them may be wrong. Weigh them, and write the one best answer, without mentioning them.";

interface Deps {
  config: z.output<typeof moaConfig>;
  openModel: OpenModel;
  secrets: Secrets;
}

export function moaTools({ config, openModel, secrets }: Deps): Tool[] {
  return [defineTool({
    name: "mixture_of_agents",
    description: "Put a hard problem to several models at once, and get one answer merged from theirs. " +
      "It is slow and costs several model calls. They have no tools and see only the prompt.",
    effects: ["network"],
    input: z.strictObject({ user_prompt: z.string().regex(/\S/, "The prompt is blank") }),
    output: z.object({
      success: z.boolean(),
      response: z.string(),
      models_used: z.object({ reference_models: z.array(z.string()), aggregator_model: z.string() }),
      failures: z.array(z.object({ model: z.string(), error: z.string() })).describe("The drafts that failed."),
    }),

    async run({ user_prompt }, { scope, signal }) {
      const openByName = (model?: string) => modelFor(scope, openModel, { model });
      const names = config.reference_models.length > 0
        ? config.reference_models
        : Array.from<string>({ length: DEFAULT_DRAFTS });
      const [drafters, aggregator] = [names.map(openByName), openByName(config.aggregator_model)];

      async function ask(model: Model, temperature: number, system?: string): Promise<string> {
        const messages = [{ role: "user" as const, content: user_prompt }];
        const { message, finish } = await model.reply({ system, messages, temperature, signal });
        const { text } = splitReasoning(message);

        if (finish !== "stop") throw new ToolError("failed", `The answer of ${model.name} was ${UNFINISHED[finish]}.`);
        if (text === "") throw new ToolError("failed", `The answer of ${model.name} was empty.`);
        return text;
      }

      const attempts = await Promise.all(drafters.map((drafter) =>
        ask(drafter, DRAFT_TEMPERATURE).then(
          (text) => ({ model: drafter.name, text }),
          (error) => ({ model: drafter.name, error: secrets.mask(messageOf(error)) }),
        )
      ));
      const drafts = attempts.filter((attempt) => "text" in attempt);
      const failures = attempts.filter((attempt) => "error" in attempt);
      if (drafts.length === 0) throw new ToolError("failed", `No model gave a draft. ${failures[0]?.error}`);

      const system = `${MERGE}\n\n${JSON.stringify(drafts.map(({ text }) => text), null, 2)}`;
      return {
        success: true,
        response: await ask(aggregator, MERGE_TEMPERATURE, system),
        models_used: { reference_models: drafts.map(({ model }) => model), aggregator_model: aggregator.name },
        failures,
      };
    },
  })];
}
