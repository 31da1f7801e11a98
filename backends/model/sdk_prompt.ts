/** Converts our requests to the AI SDK's types, and its tool calls to ours. */

import type { wrapLanguageModel } from "ai";
import type { AssistantMessage, Message, ProviderData, ToolCall } from "../../runtime/apps/agent/message.ts";
import { imageParts, type ModelRequest } from "../../runtime/apps/agent/model.ts";
import { unlessThrown } from "../../runtime/lib/errors.ts";
import { forRelay, isRecord, parseJson } from "../../runtime/lib/json.ts";
import type { Display } from "../../runtime/runs/displays/display.ts";
import type { Endpoint } from "./endpoint.ts";

export type SdkLanguageModel = ReturnType<typeof wrapLanguageModel>;
export type CallOptions = Parameters<SdkLanguageModel["doStream"]>[0];

type SdkCall = { toolCallId: string; toolName: string; input: string; providerMetadata?: ProviderData };
type SdkMessage = CallOptions["prompt"][number];
type Mode = Endpoint["mode"];

export function sdkPrompt({ system, messages, images = [], resultImages }: ModelRequest, mode: Mode): SdkMessage[] {
  const conversation = messages.map((message) => sdkMessage(message, mode));

  conversation.findLast((message) => message.role === "user")?.content.unshift(
    ...images.map(({ bytes, mediaType }) => ({
      type: "file" as const,
      mediaType,
      data: { type: "data" as const, data: bytes.toBase64() },
    })),
  );

  const whole = resultImages ? withResultImages(conversation, resultImages) : conversation;
  return system ? [{ role: "system", content: system }, ...whole] : whole;
}

/** Nothing may come between the results of one turn, so their images follow the last of them. */
function withResultImages(conversation: SdkMessage[], images: ReadonlyMap<number, readonly Display[]>): SdkMessage[] {
  const pending: Display[] = [];

  return conversation.flatMap((message, at) => {
    pending.push(...images.get(at) ?? []);
    if (pending.length === 0 || conversation[at + 1]?.role === "tool") return [message];
    return [message, { role: "user", content: imageParts(pending.splice(0)) }];
  });
}

export function sdkTools({ tools = [] }: ModelRequest): CallOptions["tools"] {
  if (tools.length === 0) return undefined;
  return tools.map(({ name, description, input_schema }) => ({
    type: "function",
    name,
    description,
    inputSchema: input_schema,
  }));
}

export function toolCallOf(
  { toolCallId: id, toolName: name, input, providerMetadata: provider_data }: SdkCall,
): ToolCall {
  return { id, name, arguments: input, ...provider_data && { provider_data } };
}

function sdkMessage(message: Message, mode: Mode): SdkMessage {
  // Servers reject a lone surrogate, such as one left by truncating a prompt.
  if (message.role === "user") {
    return { role: "user", content: [{ type: "text", text: message.content.toWellFormed() }] };
  }
  if (message.role === "assistant") return sdkAssistantMessage(message, mode);

  const { tool_call_id: toolCallId, name: toolName, content: value, failed } = message;
  const output = { type: failed ? "error-text" as const : "text" as const, value };
  return { role: "tool", content: [{ type: "tool-result", toolCallId, toolName, output }] };
}

function sdkAssistantMessage({ reasoning, content, tool_calls }: AssistantMessage, mode: Mode): SdkMessage {
  const optionsOf = (data?: ProviderData) => ({ providerOptions: data as SdkMessage["providerOptions"] });

  return {
    role: "assistant",
    // Chat completions have no reasoning part, so the reasoning's provider data goes on the message.
    ...mode === "chat_completions" && optionsOf(reasoning[0]?.provider_data),
    content: [
      ...reasoning.map(({ text, provider_data }) => ({
        type: "reasoning" as const,
        text,
        ...optionsOf(provider_data),
      })),
      ...content.trim() ? [{ type: "text" as const, text: content }] : [],
      ...tool_calls.map((call) => ({
        type: "tool-call" as const,
        toolCallId: call.id,
        toolName: call.name,
        input: inputOf(call, mode),
        ...optionsOf(call.provider_data),
      })),
    ],
  };
}

/** Providers reject a history with malformed arguments, so those become `{}`. The call's error message quotes them. */
function inputOf(call: ToolCall, mode: Mode): unknown {
  const parsed = unlessThrown(() => parseJson(call.arguments));
  if (!isRecord(parsed)) return {};
  return mode === "chat_completions" ? call.arguments : forRelay(parsed);
}
