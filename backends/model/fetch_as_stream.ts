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
    return new Response(mended(response.body, format), {
      headers: { "content-type": "text/event-stream" },
    });
  };
}

/** It goes by how the body begins, since servers give either kind either content type. */
function mended(body: ReadableStream<Uint8Array>, format: WireFormat): ReadableStream<Uint8Array> {
  const reader = body.getReader();
  const decoder = new TextDecoder();
  const encoder = new TextEncoder();
  let isWhole: boolean | undefined;
  let pending = "";

  /** Reads on until there are whole lines, or to the end. */
  async function nextText(): Promise<{ text: string; isLast: boolean }> {
    for (let next = await reader.read(); !next.done; next = await reader.read()) {
      const text = decoder.decode(next.value, { stream: true });
      if (/\S/.test(text)) isWhole ??= text.trimStart().startsWith("{");

      pending += text;
      if (pending.length > MAX_FRAME_BYTES) {
        await reader.cancel();
        throw new Error(`The reply is longer than ${MAX_FRAME_BYTES / MIB} MiB`);
      }
      if (isWhole || !text.includes("\n")) continue;

      const lines = pending.split("\n");
      pending = lines.pop()!;
      return { text: lines.map((line) => mendLine(line, format) ?? `${line}\n`).join(""), isLast: false };
    }

    if (!isWhole) return { text: mendLine(pending, format) ?? "", isLast: true };
    return { text: format.eventsOf(parseJson(pending) as Record<string, unknown>).map(asEvent).join(""), isLast: true };
  }

  // A pipe through a `TransformStream` would do, at several times the cost for a short reply.
  return new ReadableStream({
    async pull(stream) {
      const { text, isLast } = await nextText();
      stream.enqueue(encoder.encode(text));
      if (isLast) stream.close();
    },
    cancel: (reason) => reader.cancel(reason),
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
