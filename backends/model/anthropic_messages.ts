import { createAnthropic } from "@ai-sdk/anthropic";
import type { AssistantMessage, ProviderData, Thought } from "../../runtime/apps/agent/message.ts";
import type { Reply } from "../../runtime/apps/agent/model.ts";
import { isRecord, stringifyJson } from "../../runtime/lib/json.ts";
import type { Endpoint } from "./endpoint.ts";
import { fetchEvents, type Fields, notAReply, recordsIn } from "./fetch_events.ts";
import { checkLength, type Listeners, type Protocol, replyOf } from "./protocol.ts";
import { type SdkLanguageModel, toolCallOf } from "./sdk_prompt.ts";

type Stream = Awaited<ReturnType<SdkLanguageModel["doStream"]>>["stream"];

export function anthropicMessages(name: string, { baseUrl: baseURL, apiKey }: Endpoint): Protocol {
  // Given no key at all, the provider would look for one in the environment.
  const model = createAnthropic({ baseURL, apiKey: apiKey ?? "", fetch: fetchEvents({ eventsOf, respond }) })(name);

  return async (call, listeners) => await readReply((await model.doStream(call)).stream, listeners);
}

async function readReply(stream: Stream, { onEvent, onProgress }: Listeners): Promise<Reply> {
  const message: AssistantMessage = { role: "assistant", content: "", reasoning: [], tool_calls: [] };
  let ending: Parameters<typeof replyOf>[1];
  let chars = 0;

  for await (const part of stream) {
    onProgress();
    checkLength(chars += "delta" in part ? part.delta.length : 0);

    switch (part.type) {
      case "text-delta":
        message.content += part.delta;
        onEvent?.({ type: "text", text: part.delta });
        break;
      case "reasoning-start":
        message.reasoning.push(appendToThought({ text: "" }, "", part.providerMetadata));
        break;
      case "reasoning-delta":
        message.reasoning.push(
          appendToThought(message.reasoning.pop() ?? { text: "" }, part.delta, part.providerMetadata),
        );
        onEvent?.({ type: "reasoning", text: part.delta });
        break;
      case "tool-call":
        message.tool_calls.push(toolCallOf(part));
        break;
      case "finish":
        ending = part;
        break;
      case "error":
        throw part.error;
    }
  }
  return replyOf(message, ending);
}

function appendToThought(thought: Thought, text: string, provider_data?: ProviderData): Thought {
  return { ...thought, text: thought.text + text, ...provider_data && { provider_data } };
}

function respond(events: AsyncIterable<Fields>): Response {
  const encoder = new TextEncoder();

  async function* lines(): AsyncGenerator<Uint8Array> {
    for await (const event of events) yield encoder.encode(`data: ${stringifyJson(withUsage(event))}\n\n`);
  }
  return new Response(ReadableStream.from(lines()), { headers: { "content-type": "text/event-stream" } });
}

/** The provider needs token counts, which servers that imitate the protocol leave out. */
function withUsage(event: Fields): Fields {
  const { type, message, usage } = event;

  if (type === "message_delta") return { ...event, usage: usage ?? { output_tokens: 0 } };
  if (type !== "message_start" || !isRecord(message)) return event;
  return { ...event, message: { ...message, usage: message.usage ?? { input_tokens: 0 } } };
}

function eventsOf(reply: Fields): Fields[] {
  if (reply.type === "error") return [reply];
  if (!Array.isArray(reply.content)) throw notAReply(reply);

  return [
    { type: "message_start", message: { ...reply, content: [], stop_reason: null } },
    ...recordsIn(reply.content).flatMap(blockEvents),
    { type: "message_delta", delta: { stop_reason: reply.stop_reason ?? "end_turn" }, usage: reply.usage },
    { type: "message_stop" },
  ];
}

function blockEvents(block: Fields, index: number): Fields[] {
  const { type, text, thinking, signature, input } = block;
  const deltas = [
    type === "text" && { type: "text_delta", text },
    type === "thinking" && { type: "thinking_delta", thinking },
    type === "thinking" && signature && { type: "signature_delta", signature },
    type === "tool_use" && { type: "input_json_delta", partial_json: stringifyJson(input ?? {}) },
  ].filter(Boolean);

  return [
    { type: "content_block_start", index, content_block: { ...block, text: "", thinking: "", input: {} } },
    ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
    { type: "content_block_stop", index },
  ];
}
