import { isRecord, parseJson, stringifyJson } from "../../runtime/json.ts";
import { MAX_FRAME_BYTES, MIB } from "../../runtime/limits.ts";

/** How to put what a server sent in the one form that the SDK's provider reads. */
export interface WireFormat {
  /** The events of a reply that came whole. */
  eventsOf(reply: Record<string, unknown>): object[];
  /** One event of a stream, or `undefined` if it says nothing. */
  mend(event: Record<string, unknown>): object | undefined;
}

/** A `fetch` for servers that bend a format, or that answer a request for a stream with one whole reply. */
export function fetchAsStream(format: WireFormat): typeof fetch {
  return async (input, init) => {
    const response = await fetch(input, init);
    if (!response.ok || !response.body) return response;

    if (response.headers.get("content-type")?.startsWith("text/html")) {
      await response.body.cancel();
      return Response.json({ error: { message: "This is a web page, not a model" } }, { status: 404 });
    }
    return new Response(response.body.pipeThrough(mending(format)), {
      headers: { "content-type": "text/event-stream" },
    });
  };
}

/** It goes by how the body begins, since servers give either kind either content type. */
function mending(format: WireFormat): TransformStream<Uint8Array, Uint8Array> {
  const decoder = new TextDecoder();
  const encoder = new TextEncoder();
  let isWhole: boolean | undefined;
  let pending = "";

  return new TransformStream({
    transform(bytes, stream) {
      const text = decoder.decode(bytes, { stream: true });
      if (/\S/.test(text)) isWhole ??= text.trimStart().startsWith("{");

      pending += text;
      if (pending.length > MAX_FRAME_BYTES) throw new Error(`The reply is longer than ${MAX_FRAME_BYTES / MIB} MiB`);
      if (isWhole || !text.includes("\n")) return;

      const lines = pending.split("\n");
      pending = lines.pop()!;
      stream.enqueue(encoder.encode(lines.map((line) => mendLine(line, format) ?? `${line}\n`).join("")));
    },

    flush(stream) {
      const rest = isWhole
        ? format.eventsOf(parseJson(pending) as Record<string, unknown>).map(asEvent).join("")
        : mendLine(pending, format) ?? "";
      stream.enqueue(encoder.encode(rest));
    },
  });
}

/** Gives `undefined` for a line that is not an event's whole data. */
function mendLine(line: string, format: WireFormat): string | undefined {
  if (!line.startsWith("data:")) return undefined;

  const data = line.slice("data:".length).trim();
  if (data === "") return "";

  const event = data.endsWith("}") ? parsed(data) : undefined;
  return isRecord(event) ? asEvent(format.mend(event)) : undefined;
}

function parsed(json: string): unknown {
  try {
    return parseJson(json);
  } catch {
    return undefined;
  }
}

function asEvent(event: object | undefined): string {
  return event ? `data: ${stringifyJson(event)}\n\n` : "";
}
