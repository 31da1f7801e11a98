import type { Secrets } from "../../lib/secrets.ts";
import type { Message } from "../agent/message.ts";

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** A copy without secrets, in which the JSON of calls and results is still JSON: a secret number becomes a string. */
export function maskMessage(message: Message, secrets: Secrets): Message {
  const isSecretNumber = (token: string) => !token.startsWith('"') && secrets.mask(token) !== token;
  const quoted = (json: string) =>
    json.replace(STRING_OR_NUMBER, (token) => isSecretNumber(token) ? `"${token}"` : token);

  if (message.role === "user") return secrets.mask(message);
  if (message.role === "tool") return secrets.mask({ ...message, content: quoted(message.content) });

  const tool_calls = message.tool_calls.map((call) => ({ ...call, arguments: quoted(call.arguments) }));
  return secrets.mask({ ...message, tool_calls });
}
