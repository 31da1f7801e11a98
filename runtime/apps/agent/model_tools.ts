import { jsonSchema, type ModelMessage, type Tool as AiSdkTool } from "ai";
import type { Kernel } from "../../kernel.ts";
import type { Display } from "../../runs/displays/display.ts";
import type { PromptHandler } from "../../tool/prompt.ts";
import type { Principal } from "../../tool/scope.ts";
import type { Agent } from "./agent.ts";
import { withRunImages } from "./ai_sdk_images.ts";
import { CodeModeTools } from "./code_mode_tools.ts";
import { argumentsOf } from "./message.ts";

type Schema = { type: "object" } & Record<string, unknown>;

/** `execute_code`, `search_tools` and `describe_tools`, for an agent loop of your own. */
export interface ModelTools {
  /** For `tools` of the AI SDK's `generateText` and `streamText`, which then make the calls themselves. */
  aiSdk: Record<string, AiSdkTool<Record<string, unknown>, string>>;
  /** For `prepareStep` of the same functions, if the model has vision. It attaches the images that scripts displayed. */
  prepareStep(step: { messages: ModelMessage[] }): { messages: ModelMessage[] };
  /** For `tools` of OpenAI's chat completions. */
  openAi: { type: "function"; function: { name: string; description: string; parameters: Schema } }[];
  /** For `tools` of Anthropic's messages. */
  anthropic: { name: string; description: string; input_schema: Schema }[];

  /**
   * Makes a model's call, whose arguments are an object or its JSON. `content` is for the model: JSON, without secrets
   * and cut to size. A failure is such a result too. `images` has the pictures that `content` lists under `displays`.
   */
  call(
    name: string,
    args: unknown,
    options?: { signal?: AbortSignal },
  ): Promise<{ content: string; failed: boolean; images: Display[] }>;
}

export async function modelTools(
  kernel: Kernel,
  agent: Agent,
  principal: Principal,
  onPrompt: PromptHandler,
): Promise<ModelTools> {
  const codeMode = new CodeModeTools(kernel, agent, principal);
  const anthropic = (await codeMode.tools())
    .map(({ name, description, input_schema }) => ({ name, description, input_schema: input_schema as Schema }));

  const call: ModelTools["call"] = (name, args, { signal } = {}) => {
    const given = typeof args === "string" ? argumentsOf({ id: "", name, arguments: args }) : args;
    return codeMode.call(name, given, { onPrompt, signal });
  };

  return {
    anthropic,
    call,
    prepareStep: ({ messages }) => ({
      messages: withRunImages(messages, (id) => agent.readDisplays(id, principal.owner)),
    }),
    openAi: anthropic.map(({ input_schema: parameters, ...rest }) => ({
      type: "function",
      function: { ...rest, parameters },
    })),
    aiSdk: Object.fromEntries(anthropic.map(({ name, description, input_schema }) => [name, {
      description,
      inputSchema: jsonSchema<Record<string, unknown>>(input_schema),
      execute: async (args, { abortSignal: signal }) => (await call(name, args, { signal })).content,
    }])),
  };
}
