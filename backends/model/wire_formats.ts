/** The liberties that servers take with the two protocols. */

import { isRecord, stringifyJson } from "../../runtime/json.ts";
import type { WireFormat } from "./fetch_as_stream.ts";

type Fields = Record<string, unknown>;

/** How LM Studio answers, with status 200, at a base URL that lacks /v1. */
const NO_SUCH_ROUTE = /^Unexpected endpoint/;

export const CHAT_COMPLETIONS: WireFormat = {
  eventsOf(reply) {
    if (!reply.error && !Array.isArray(reply.choices)) throw notAReply(reply);

    const choices = recordsIn(reply.choices).map(({ message, finish_reason }) => {
      const delta = isRecord(message) ? message : {};
      const tool_calls = recordsIn(delta.tool_calls).map((call, index) => ({ ...call, index }));
      return { finish_reason: finish_reason || "stop", delta: { ...delta, tool_calls } };
    });
    return [mendChunk({ ...reply, choices })];
  },

  mend: (chunk) => chunk.type === "ping" ? undefined : mendChunk(chunk),
};

export const ANTHROPIC_MESSAGES: WireFormat = {
  eventsOf(reply) {
    if (reply.type === "error") return [reply];
    if (!Array.isArray(reply.content)) throw notAReply(reply);

    return [
      { type: "message_start", message: { ...reply, content: [], stop_reason: null } },
      ...recordsIn(reply.content).flatMap(blockEvents),
      { type: "message_delta", delta: { stop_reason: reply.stop_reason ?? "end_turn" }, usage: reply.usage },
      { type: "message_stop" },
    ].map(withUsage);
  },

  mend: withUsage,
};

function mendChunk({ error, ...chunk }: Fields): Fields {
  if (typeof error === "string" && error) {
    return { error: { message: error, code: NO_SUCH_ROUTE.test(error) ? 404 : undefined } };
  }
  if (error) return { error };

  // Anything else without choices may be an error in a shape of its own, which must not pass for silence.
  if (!("choices" in chunk || "usage" in chunk)) throw notAReply(chunk);

  const choices = recordsIn(chunk.choices);
  const calls = choices.flatMap(({ delta }) => isRecord(delta) ? recordsIn(delta.tool_calls) : []);
  for (const { function: called } of calls) {
    if (isRecord(called) && isRecord(called.arguments)) called.arguments = stringifyJson(called.arguments);
  }
  return { ...chunk, choices };
}

function withUsage(event: Fields): Fields {
  const { type, message, usage } = event;

  if (type === "message_delta") return { ...event, usage: usage ?? { output_tokens: 0 } };
  if (type !== "message_start" || !isRecord(message)) return event;
  return { ...event, message: { ...message, usage: message.usage ?? { input_tokens: 0 } } };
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

function recordsIn(list: unknown): Fields[] {
  return Array.isArray(list) ? list.filter(isRecord) : [];
}

function notAReply(sent: Fields): Error {
  return new Error(`It sent this in place of a reply: ${stringifyJson(sent)}`);
}
