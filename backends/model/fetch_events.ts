import { isRecord, parseJson, stringifyJson } from "../../runtime/json.ts";
import { checkLength } from "./protocol.ts";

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
    }
  } finally {
    await reader.cancel().catch(() => {});
  }

  yield* isWhole ? eventsOf(parseJson(pending) as Fields) : lines.read(pending);
}

/** An event is over as soon as its data is a whole object, because not every server puts a blank line after it. */
class EventLines {
  #data = "";

  *read(text: string): Generator<Fields> {
    for (const line of text.split("\n").map((line) => line.trimEnd())) {
      if (line === "" && this.#data !== "") throw notAReply(this.#data.trim());

      const data = line.startsWith("data:") ? line.slice("data:".length).trimStart() : "";
      if (data === "" || data === "[DONE]") continue;

      this.#data += `${data}\n`;
      checkLength(this.#data.length);

      const event = data.endsWith("}") ? parsed(this.#data) : undefined;
      if (!isRecord(event)) continue;

      this.#data = "";
      yield event;
    }
  }
}

function parsed(json: string): unknown {
  try {
    return parseJson(json);
  } catch {
    return undefined;
  }
}
