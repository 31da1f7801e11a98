import { isRecord } from "../../runtime/lib/json.ts";
import { asWritten, type Fields, notAReply, recordsIn, textIn } from "./fetch_events.ts";
import { checkLength, type Listeners } from "./protocol.ts";
import { ReasoningDetails } from "./reasoning_details.ts";
import { StreamedCalls } from "./streamed_calls.ts";

/** How LM Studio answers, with status 200, at a base URL that lacks /v1. */
const NO_SUCH_ROUTE = /^Unexpected endpoint/;

/** Gathers the chunks of a streamed chat completion into the reply that the server would have sent whole. */
export class Completion {
  readonly details = new ReasoningDetails();
  readonly #listeners: Listeners;
  readonly #texts = { content: "", reasoning_content: "", refusal: "" };
  readonly #calls = new StreamedCalls();
  #chars = 0;
  #finishReason?: unknown;
  #usage?: unknown;

  constructor(listeners: Listeners) {
    this.#listeners = listeners;
  }

  /** Throws what the chunk holds, if that is an error. */
  add(chunk: Fields): void {
    if (chunk.type === "ping") return;
    checkChunk(chunk);

    const [{ delta, finish_reason } = {}] = recordsIn(chunk.choices);
    this.#finishReason = finish_reason || this.#finishReason;
    this.#usage = chunk.usage ?? this.#usage;
    if (isRecord(delta)) this.#addDelta(delta);
  }

  whole(): Fields {
    const message = { ...this.#texts, tool_calls: this.#finishReason ? this.#calls.whole() : [] };
    return { choices: [{ message, finish_reason: this.#finishReason }], usage: this.#usage };
  }

  #addDelta({ reasoning_content, reasoning, reasoning_details, content, refusal, tool_calls }: Fields): void {
    this.#addText("reasoning_content", reasoning_content || reasoning);
    for (const detail of recordsIn(reasoning_details)) this.#grow(this.details.add(detail));
    if (!Array.isArray(content)) this.#addText("content", content);

    // Mistral's content is a list of parts.
    for (const { type, text, thinking } of recordsIn(content)) {
      if (type === "text") this.#addText("content", text);
      for (const thought of recordsIn(thinking)) this.#addText("reasoning_content", thought.text);
    }

    this.#addText("refusal", refusal);
    for (const call of recordsIn(tool_calls)) this.#grow(this.#calls.add(call));
  }

  #addText(field: "content" | "reasoning_content" | "refusal", value: unknown): void {
    const text = asWritten(value);
    if (!text) return;

    this.#grow(text.length);
    this.#texts[field] += text;
    this.#listeners.onEvent?.({ type: field === "reasoning_content" ? "reasoning" : "text", text });
  }

  #grow(chars: number): void {
    checkLength(this.#chars += chars);
    if (chars > 0) this.#listeners.onProgress();
  }
}

function checkChunk(chunk: Fields): void {
  const { error } = chunk;

  if (typeof error === "string" && error) {
    return checkChunk({ error: { message: error, code: NO_SUCH_ROUTE.test(error) ? 404 : undefined } });
  }
  if (isRecord(error) && textIn(error.message)) throw error;
  if (chunk.object === "error" && textIn(chunk.message)) throw chunk;

  // Anything else without choices may be an error in a shape of its own, which must not pass for silence.
  if (error || !("choices" in chunk || "usage" in chunk)) throw notAReply(chunk);
}
