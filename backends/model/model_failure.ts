/** What to make of a request that failed. */

import type { APICallError } from "ai";
import { isRecord, stringifyJson } from "../../runtime/lib/json.ts";
import { innermostMessage, sentence } from "../http/failure_text.ts";
import { retryAfter } from "../http/message.ts";
import type { ModelConfig } from "./config.ts";
import type { Endpoint } from "./endpoint.ts";
import { recordsIn } from "./fetch_events.ts";

const MAX_BACKOFF_SECONDS = 60;

/** A provider that asks for more than this is out of quota, and waiting would look like a hang. */
const MAX_RETRY_AFTER_SECONDS = 900;

const CONTEXT_IS_FULL =
  /context[ _](size|length|window|limit)|(prompt|input) is too long|maximum prompt length|input token count/i;
const TO_MAKE_ROOM = "The conversation no longer fits the model's context. Start a new chat (/new), choose a model " +
  "with a larger context, enable fewer toolsets, or lower agent.max_result_bytes.";

/** Servers say it in their own words and with any status, 500 included. */
const NO_IMAGES = [
  /(not|n't|cannot|no endpoints found that) (\w+ )?(support|accept|process)s? (\w+ )?(image|vision|multi-?modal)/i,
  /(images?|image_url|vision|multi-?modal)\W*( inputs?| content)? (is |are )?(not |only |un)(supported|enabled|allowed)/i,
  /not an? (multi-?modal|vision)|text-only|required for image input/i,
  /unknown variant .image_url|content\W* must be a string|unsupported content( part)? type/i,
];

/** What is wrong with one image, which says nothing of the next. */
const THIS_IMAGE =
  /\b(format|size|larger?|exceeds?|pixels?|dimensions?|corrupt\w*|animated|webp|gif|valid)\b|process image/i;

export function refusesAllImages(error: unknown): boolean {
  const refusal = refusalIn(error);
  const words = `${refusal?.message ?? ""} ${refusal?.responseBody ?? ""}`;
  return NO_IMAGES.some((pattern) => pattern.test(words)) && !THIS_IMAGE.test(words);
}

/** How long to wait before trying again, or `undefined` to give up. A broken connection or stream is worth a retry. */
export function secondsBeforeRetry(error: unknown, retries: number, config: ModelConfig): number | undefined {
  const refusal = refusalIn(error);
  if (retries >= config.max_retries || refusal?.isRetryable === false) return undefined;

  // Jitter keeps the rows of a batch from all coming back at once.
  const backoff = Math.min(config.retry_seconds * 2 ** retries, MAX_BACKOFF_SECONDS) * (1 - Math.random() / 4);
  const asked = retryAfter(refusal?.responseHeaders);
  if (asked === undefined) return backoff;
  return asked > MAX_RETRY_AFTER_SECONDS ? undefined : asked + backoff / 10;
}

export function explain(error: unknown, { baseUrl, keyName }: Endpoint, keyAdvice?: string): string {
  const place = `The model at ${new URL(baseUrl).origin}`;
  const refusal = refusalIn(error);
  if (!refusal) return `${place} failed: ${sentence(innermostMessage(error))}`;

  const { statusCode: status, message, responseBody, responseHeaders } = refusal;
  const said = `${place} answered ${status}: ${sentence(wordsOf(refusal))}`;
  const wait = retryAfter(responseHeaders) ?? 0;

  if (status === 401 || status === 403) return `${said} ${keyAdvice ?? `Check ${keyName}, or model.api_key.`}`;
  if (status === 413 || CONTEXT_IS_FULL.test(`${message} ${responseBody}`)) return `${said} ${TO_MAKE_ROOM}`;
  if (status === 404) return `${said} Check the model's name, and the base URL, which usually ends in /v1.`;
  return wait > MAX_RETRY_AFTER_SECONDS ? `${said} It asks for a wait of ${Math.round(wait)} s.` : said;
}

type Refusal = Pick<
  APICallError,
  "statusCode" | "message" | "isRetryable" | "responseHeaders" | "responseBody" | "data"
>;

/** The endpoint's own answer, if it gave one with a status: as the response's, or as a code inside the stream. */
export function refusalIn(error: unknown): Refusal | undefined {
  if (isCallError(error)) return (error.statusCode ?? 0) >= 400 ? error : undefined;
  if (!isRecord(error) || error instanceof Error) return undefined;

  const statusCode = statusIn(error);
  if (statusCode === undefined) return undefined;

  const isRetryable = statusCode === 429 || statusCode >= 500;
  const responseBody = stringifyJson({ error });
  return { statusCode, message: innermostMessage(error), isRetryable, responseBody, data: error };
}

function statusIn({ code, type, message }: Record<string, unknown>): number | undefined {
  if (/^[45]\d\d$/.test(String(code))) return Number(code);
  return type === "invalid_request_error" || CONTEXT_IS_FULL.test(`${code} ${message}`) ? 400 : undefined;
}

/** OpenRouter says only that its provider failed, and puts that provider's words beside the message. */
function wordsOf({ message, responseBody, data }: Refusal): string {
  if (data === undefined) return responseBody || message;

  try {
    const raw = JSON.parse(responseBody!).error.metadata.raw;
    return typeof raw === "string" ? `${message}: ${raw}` : message;
  } catch {
    return message;
  }
}

/** By its name, as importing the class would load all of the SDK, which takes three times as long as a provider. */
function isCallError(error: unknown): error is APICallError {
  return error instanceof Error && error.name === "AI_APICallError";
}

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
