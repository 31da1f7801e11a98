import type { Message } from "../agent/message.ts";

/** What a message says, with the JSON of calls and results reduced to its values, so that escapes hide nothing. */
export function searchableText(message: Message): string {
  if (message.role === "user") return message.content;
  if (message.role === "tool") return valuesIn(message.content);

  const calls = message.tool_calls.map((call) => `${call.name} ${valuesIn(call.arguments)}`);
  return [message.content, ...calls].filter(Boolean).join("\n");
}

function valuesIn(json: string): string {
  const values: unknown[] = [];

  try {
    JSON.parse(json, (_key, value) => (typeof value === "string" || typeof value === "number") && values.push(value));
    return values.join(" ");
  } catch {
    return json;
  }
}
