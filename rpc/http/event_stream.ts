import { stringifyJson } from "../../runtime/lib/json.ts";
import type { RunEvent } from "../../runtime/runs/run_shapes.ts";
import type { RouteDeps } from "./route.ts";

/** Often enough for proxies, and for us to learn of a client that has gone. */
const KEEP_ALIVE_MS = 15_000;

type Follow = (signal: AbortSignal) => AsyncGenerator<RunEvent[]>;

/** Server-sent events. They are made only when the client is ready for them. */
export function eventStream(follow: Follow, { closing, closed }: Pick<RouteDeps, "closing" | "closed">): Response {
  const encoder = new TextEncoder();
  const gone = new AbortController();
  const events = follow(AbortSignal.any([gone.signal, closing]));

  const body = new ReadableStream<Uint8Array>({
    // Gets the headers out before the first event.
    start: (controller) => controller.enqueue(encoder.encode(": open\n\n")),

    async pull(controller) {
      const text = await nextText(events, () => gone.signal.aborted || closed.aborted);
      if (gone.signal.aborted) return;

      if (text === undefined) controller.close();
      else controller.enqueue(encoder.encode(text));
    },

    cancel: () => gone.abort(),
  });
  return new Response(body, { headers: { "content-type": "text/event-stream", "cache-control": "no-store" } });
}

async function nextText(events: ReturnType<Follow>, isOver: () => boolean): Promise<string | undefined> {
  for (const since = Date.now(); Date.now() - since < KEEP_ALIVE_MS;) {
    if (isOver()) return undefined;

    const { value, done } = await events.next();
    if (done) return undefined;
    if (value.length > 0) return value.map(textOf).join("");
  }
  return ": keep-alive\n\n";
}

function textOf({ id, event, data }: RunEvent): string {
  return `id: ${id}\nevent: ${event}\ndata: ${stringifyJson(data)}\n\n`;
}
