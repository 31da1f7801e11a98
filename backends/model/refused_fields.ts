/** Fields that most OpenAI-compatible servers take or need, and that some refuse a whole request for. */

import { recordsIn } from "./fetch_events.ts";
import { refusalIn } from "./model_failure.ts";

type Body = Record<string, unknown>;

const NOT_TAKEN =
  /unsupported|not (supported|permitted|allowed)|unrecognized|unknown (field|param|name)|extra_forbidden/i;

/** By the word that a refusal has in it: the request as that server wants it. */
const REMEDIES: Readonly<Record<string, (body: Body) => Body>> = {
  max_completion_tokens: ({ max_tokens, ...body }) => ({ max_completion_tokens: max_tokens, ...body }),
  stream_options: (body) => ({ ...body, stream_options: undefined }),
  temperature: (body) => ({ ...body, temperature: undefined }),
  reasoning_content: (body) => withoutInMessages(body, "reasoning_content"),
  reasoning_details: (body) => withoutInMessages(body, "reasoning_details"),
};

/** Those that an error is about. */
export function refusedFields(error: unknown): string[] {
  const { statusCode, message, responseBody = "" } = refusalIn(error) ?? {};
  const words = `${message} ${responseBody}`;
  if ((statusCode !== 400 && statusCode !== 422) || !NOT_TAKEN.test(words)) return [];

  return Object.keys(REMEDIES).filter((field) => words.includes(field));
}

export function remedied(body: Body, refused: ReadonlySet<string>): Body {
  return refused.values().reduce((body, field) => REMEDIES[field]!(body), body);
}

function withoutInMessages(body: Body, field: string): Body {
  return { ...body, messages: recordsIn(body.messages).map((message) => ({ ...message, [field]: undefined })) };
}
