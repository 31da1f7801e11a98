import { ToolError } from "../../lib/errors.ts";
import type { ToolSchema } from "../../tool/user_tool.ts";
import { argumentsOf } from "../agent/call_arguments.ts";
import type { Message } from "../agent/message.ts";
import { splitReasoning } from "../agent/split_reasoning.ts";
import type { OpenAiMessage, OpenAiTool } from "./trajectory.ts";

/** A conversation in the form of OpenAI's fine-tuning files. */
export function openAiFormat(
  system: string,
  messages: readonly Message[],
  tools: readonly ToolSchema[],
): { messages: OpenAiMessage[]; tools: OpenAiTool[] } {
  return {
    messages: [{ role: "system", content: system }, ...messages.map(openAiMessage)],
    tools: tools.map(({ name, description, input_schema: parameters }) => ({
      type: "function",
      function: { name, description, parameters },
    })),
  };
}

function openAiMessage(message: Message): OpenAiMessage {
  if (message.role === "user") return message;
  if (message.role === "tool") {
    return { role: "tool", tool_call_id: message.tool_call_id, name: message.name, content: message.content };
  }

  const { reasoning, text } = splitReasoning(message);
  const tool_calls = message.tool_calls.map((call) => ({
    id: call.id,
    type: "function" as const,
    function: { name: call.name, arguments: argumentsOf(call) instanceof ToolError ? "{}" : call.arguments || "{}" },
  }));
  return {
    role: "assistant",
    content: text,
    ...reasoning !== "" && { reasoning_content: reasoning },
    ...tool_calls.length > 0 && { tool_calls },
  };
}
