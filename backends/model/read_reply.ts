import type { AssistantMessage, ProviderData, Thought } from "../../runtime/agent/message.ts";
import type { ModelEvent, Reply } from "../../runtime/agent/model.ts";
import { MAX_FRAME_BYTES, MIB } from "../../runtime/limits.ts";
import type { SdkLanguageModel } from "./sdk_prompt.ts";

type Stream = Awaited<ReturnType<SdkLanguageModel["doStream"]>>["stream"];

interface Listeners {
  onEvent?(event: ModelEvent): void;
  /** Called for each sign of life. */
  onPart(): void;
}

const FINISHES: Readonly<Record<string, Reply["finish"]>> = { "length": "length", "content-filter": "filtered" };

/** Finish reasons by which servers say that they, not the model, ended a reply. */
const BROKEN_OFF = /error|abort|cancel|insufficient|timeout/i;

/** Gathers a streamed reply. It rejects unless the provider said that the reply is over, and not through an error. */
export async function readReply(stream: Stream, { onEvent, onPart }: Listeners): Promise<Reply> {
  const message: AssistantMessage = { role: "assistant", content: "", reasoning: [], tool_calls: [] };
  let reply: Reply | undefined;
  let size = 0;

  for await (const part of stream) {
    onPart();
    size += "delta" in part ? part.delta.length : 0;
    if (size > MAX_FRAME_BYTES) throw new Error(`The reply is longer than ${MAX_FRAME_BYTES / MIB} MiB`);

    switch (part.type) {
      case "text-delta":
        message.content += part.delta;
        onEvent?.({ type: "text", text: part.delta });
        break;
      case "reasoning-start":
        message.reasoning.push(extended({ text: "" }, "", part.providerMetadata));
        break;
      case "reasoning-delta":
        message.reasoning.push(extended(message.reasoning.pop() ?? { text: "" }, part.delta, part.providerMetadata));
        onEvent?.({ type: "reasoning", text: part.delta });
        break;
      case "tool-call": {
        const { toolCallId: id, toolName: name, input, providerMetadata: provider_data } = part;
        message.tool_calls.push({ id, name, arguments: input, ...provider_data && { provider_data } });
        break;
      }
      case "finish": {
        const { finishReason: { unified, raw }, usage } = part;
        if (unified === "error" || BROKEN_OFF.test(raw ?? "")) {
          throw new Error(`The reply finished with an error (${raw})`);
        }
        if (!raw) break;
        if (unified === "tool-calls" && message.tool_calls.length === 0) {
          throw new Error("The reply's calls are missing");
        }

        const tokens = { input: usage.inputTokens.total ?? 0, output: usage.outputTokens.total ?? 0 };
        reply = { message, finish: FINISHES[unified] ?? "stop", tokens };
        break;
      }
      case "error":
        throw part.error;
    }
  }

  if (!reply) throw new Error("The stream was cut before the reply had finished");
  return reply;
}

function extended(thought: Thought, text: string, provider_data?: ProviderData): Thought {
  return { ...thought, text: thought.text + text, ...provider_data && { provider_data } };
}
