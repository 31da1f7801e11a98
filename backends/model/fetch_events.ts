import { settlesWithin } from "../../runtime/lib/async.ts";
import { unlessThrown } from "../../runtime/lib/errors.ts";
import { isRecord, parseJson, stringifyJson } from "../../runtime/lib/json.ts";
import { checkLength } from "./protocol.ts";

/** How long to wait for a body to end after its last event. If it ends, its connection can be reused. */
const LINGER_MS = 250;

export type Fields = Record<string, unknown>;

interface EventAdapter {
  /** Converts an unstreamed reply to events, for servers that ignore the request for a stream. */
  eventsOf(reply: Fields): Fields[];
  /** Builds the response that the SDK's provider reads. */
  respond(events: AsyncIterable<Fields>, init?: RequestInit): Response | Promise<Response>;
}

/** A `fetch` that normalizes nonstandard responses for the SDK. Error responses pass through unchanged. */
export function fetchEvents({ eventsOf, respond }: EventAdapter): typeof fetch {
  return async (input, init) => {
    const response = await fetch(input, init);
    if (!response.ok || !response.body) return response;

    if (response.headers.get("content-type")?.startsWith("text/html")) {
      await response.body.cancel();
      return Response.json({ error: { message: "This is a web page, not a model" } }, { status: 404 });
    }
    return await respond(eventsIn(response.body, eventsOf), init);
  };
}

export function textIn(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}

/** A value as text. Some servers parse what the model wrote, and send arguments as an object or a digit as a number. */
export function asWritten(value: unknown): string {
  return textIn(value ?? "") ?? stringifyJson(value);
}

export function recordsIn(list: unknown): Fields[] {
  return Array.isArray(list) ? list.filter(isRecord) : [];
}

export function notAReply(sent: Fields | string): Error {
  return new Error(`It sent this in place of a reply: ${typeof sent === "string" ? sent : stringifyJson(sent)}`);
}

/** Tells JSON from an event stream by how the body begins, because servers send either with either content type. */
async function* eventsIn(body: ReadableStream<Uint8Array>, eventsOf: EventAdapter["eventsOf"]): AsyncGenerator<Fields> {
  const reader = body.getReader();
  const decoder = new TextDecoder();
  const lines = new EventParser();
  let isJson: boolean | undefined;
  let pending = "";

  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) {
      const text = decoder.decode(next.value, { stream: true });
      if (/\S/.test(text)) isJson ??= text.trimStart().startsWith("{");

      pending += text;
      checkLength(pending.length);
      if (isJson || !text.includes("\n")) continue;

      const end = pending.lastIndexOf("\n");
      yield* lines.read(pending.slice(0, end));
      pending = pending.slice(end + 1);
      if (lines.isDone) return void await settlesWithin(reader.read(), LINGER_MS);
    }
  } finally {
    await reader.cancel().catch(() => {});
  }

  yield* isJson ? eventsOf(parseJson(pending) as Fields) : lines.read(pending);
}

/**
 * Parses server-sent events. One ends as soon as its data is a complete object, because some servers omit the blank
 * line.
 */
class EventParser {
  /** Whether the server has marked the end of the reply. Anything after that is ignored. */
  isDone = false;
  #data = "";

  *read(text: string): Generator<Fields> {
    for (const line of text.split("\n").map((line) => line.trimEnd())) {
      const data = valueOf("data:", line);
      this.isDone ||= data === "[DONE]";
      if (this.isDone) return;
      if (line === "" && this.#data !== "") throw notAReply(this.#data.trim());

      // llama.cpp has a field of its own for errors.
      const error = valueOf("error:", line);
      if (error !== "") yield { type: "error", error: unlessThrown(() => parseJson(error)) ?? error };
      if (data === "") continue;

      this.#data += `${data}\n`;
      checkLength(this.#data.length);

      const event = data.endsWith("}") ? unlessThrown(() => parseJson(this.#data)) : undefined;
      if (!isRecord(event)) continue;

      this.#data = "";
      this.isDone = event.type === "message_stop";
      yield event;
    }
  }
}

function valueOf(field: string, line: string): string {
  return line.startsWith(field) ? line.slice(field.length).trimStart() : "";
}
