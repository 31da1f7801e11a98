import { settlesWithin } from "../../runtime/lib/async.ts";
import { isRecord, parseJson, stringifyJson } from "../../runtime/lib/json.ts";
import { checkLength } from "./protocol.ts";

/** How long a body may take to end after its last event. One that ends leaves its connection for the next request. */
const LINGER_MS = 250;

export type Fields = Record<string, unknown>;

interface Reading {
  /** The events that stand for a reply that came whole, as some servers answer a request for a stream. */
  eventsOf(reply: Fields): Fields[];
  /** Puts the events in the one form that the SDK's provider reads. */
  respond(events: AsyncIterable<Fields>, init?: RequestInit): Response | Promise<Response>;
}

/** A `fetch` that stands between the SDK and the liberties that servers take. A refusal passes as it is. */
export function fetchEvents({ eventsOf, respond }: Reading): typeof fetch {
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

/** Some servers parse what the model wrote, and send the value: arguments as an object, or a digit as a number. */
export function asWritten(value: unknown): string {
  return textIn(value ?? "") ?? stringifyJson(value);
}

export function recordsIn(list: unknown): Fields[] {
  return Array.isArray(list) ? list.filter(isRecord) : [];
}

export function notAReply(sent: Fields | string): Error {
  return new Error(`It sent this in place of a reply: ${typeof sent === "string" ? sent : stringifyJson(sent)}`);
}

/** It goes by how the body begins, since servers give either kind either content type. */
async function* eventsIn(body: ReadableStream<Uint8Array>, eventsOf: Reading["eventsOf"]): AsyncGenerator<Fields> {
  const reader = body.getReader();
  const decoder = new TextDecoder();
  const lines = new EventLines();
  let isWhole: boolean | undefined;
  let pending = "";

  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) {
      const text = decoder.decode(next.value, { stream: true });
      if (/\S/.test(text)) isWhole ??= text.trimStart().startsWith("{");

      pending += text;
      checkLength(pending.length);
      if (isWhole || !text.includes("\n")) continue;

      const end = pending.lastIndexOf("\n");
      yield* lines.read(pending.slice(0, end));
      pending = pending.slice(end + 1);
      if (lines.isOver) return void await settlesWithin(reader.read(), LINGER_MS);
    }
  } finally {
    await reader.cancel().catch(() => {});
  }

  yield* isWhole ? eventsOf(parseJson(pending) as Fields) : lines.read(pending);
}

/** An event is over as soon as its data is a whole object, because not every server puts a blank line after it. */
class EventLines {
  /** Whether the server has said that this is all. Whatever follows that cannot spoil the reply. */
  isOver = false;
  #data = "";

  *read(text: string): Generator<Fields> {
    for (const line of text.split("\n").map((line) => line.trimEnd())) {
      const data = valueOf("data:", line);
      this.isOver ||= data === "[DONE]";
      if (this.isOver) return;
      if (line === "" && this.#data !== "") throw notAReply(this.#data.trim());

      // llama.cpp has a field of its own for errors.
      const error = valueOf("error:", line);
      if (error !== "") yield { type: "error", error: parsed(error) ?? error };
      if (data === "") continue;

      this.#data += `${data}\n`;
      checkLength(this.#data.length);

      const event = data.endsWith("}") ? parsed(this.#data) : undefined;
      if (!isRecord(event)) continue;

      this.#data = "";
      this.isOver = event.type === "message_stop";
      yield event;
    }
  }
}

function valueOf(field: string, line: string): string {
  return line.startsWith(field) ? line.slice(field.length).trimStart() : "";
}

function parsed(json: string): unknown {
  try {
    return parseJson(json);
  } catch {
    return undefined;
  }
}
