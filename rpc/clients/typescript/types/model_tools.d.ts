/** These types fit those of the SDKs without importing them. */

import type { Display } from "./runs.d.ts";

type JsonSchema = { type: "object"; properties?: Record<string, unknown> } & Record<string, unknown>;
type Arguments = Record<string, unknown>;
type Text = { type: "text"; text: string };
type ImageType = "image/png" | "image/jpeg" | "image/gif" | "image/webp";
type AnthropicContent =
  | string
  | (Text | { type: "image"; source: { type: "base64"; media_type: ImageType; data: string } })[];

interface Cancellable {
  signal?: AbortSignal;
}

export interface ToolSchema {
  name: string;
  description: string;
  input_schema: JsonSchema;
}

export interface ModelResult {
  /** JSON for the model, with secrets masked, and cut to size. */
  content: string;
  failed: boolean;
  /** The pictures that `content` lists under `displays`. */
  images: (Display & { mime_type: ImageType })[];
}

/** Each `answer…` method runs the calls to `execute_code` in a model's reply, and leaves any others to you. */
export interface ModelTools {
  /** For `tools` of the AI SDK's `generateText` and `streamText`. */
  aiSdk: {
    execute_code: {
      description: string;
      inputSchema: {
        readonly "~standard": {
          readonly version: 1;
          readonly vendor: string;
          readonly validate: (value: unknown) => { value: Arguments };
          readonly types?: { readonly input: Arguments; readonly output: Arguments };
        };
      };
      execute(args: Arguments, options: { abortSignal?: AbortSignal; messages?: object }): Promise<string>;
    };
  };
  /** For `prepareStep` of the same functions. It attaches the pictures that scripts displayed. */
  prepareStep<Message extends { role: string; content: unknown }>(
    step: { messages: Message[] },
  ): Promise<{ messages: Message[] }>;

  /** For `tools` of OpenAI's chat completions. */
  openAi: { type: "function"; function: { name: string; description: string; parameters: JsonSchema } }[];
  /** Returns the messages that follow the assistant's. Any pictures are in a user message at the end. */
  answerOpenAi(
    message: { tool_calls?: readonly { id: string; function?: { name: string; arguments: string } }[] | null },
    options?: Cancellable,
  ): Promise<(
    | { role: "tool"; tool_call_id: string; content: string }
    | { role: "user"; content: (Text | { type: "image_url"; image_url: { url: string } })[] }
  )[]>;

  /** For `tools` of OpenAI's Responses API. */
  openAiResponses: { type: "function"; name: string; description: string; parameters: JsonSchema; strict: false }[];
  /** Returns the items for the next request's `input`. */
  answerOpenAiResponses(response: { output: readonly object[] }, options?: Cancellable): Promise<{
    type: "function_call_output";
    call_id: string;
    output:
      | string
      | ({ type: "input_text"; text: string } | { type: "input_image"; image_url: string; detail: "auto" })[];
  }[]>;

  /** For `tools` of Anthropic's messages, and of its SDK's `toolRunner`. */
  anthropic: (ToolSchema & {
    parse(input: unknown): unknown;
    run(input: unknown, context?: { signal?: AbortSignal | null }): Promise<AnthropicContent>;
  })[];
  /** Returns the content of the next user message. */
  answerAnthropic(
    message: { content: readonly object[] },
    options?: Cancellable,
  ): Promise<{ type: "tool_result"; tool_use_id: string; content: AnthropicContent; is_error: boolean }[]>;

  /** Makes one of a model's calls, whose arguments are an object or its JSON. The model's mistakes are results too. */
  call(name: string, args: unknown, options?: Cancellable): Promise<ModelResult>;
}
