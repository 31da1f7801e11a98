import { z } from "zod";
import { MAX_FRAME_BYTES } from "../../runtime/limits.ts";
import { readCapped } from "../http/read_capped.ts";

const asText = (value: unknown) => typeof value === "string" ? value : JSON.stringify(value ?? {});
const call = z.looseObject({ function: z.looseObject({ arguments: z.unknown().transform(asText) }) });

const completion = z.looseObject({
  choices: z.array(z.looseObject({ message: z.looseObject({ tool_calls: z.array(call).nullish() }) })),
});

/** Some OpenAI-compatible servers answer a request for a stream with one whole completion. It becomes one event. */
export async function fetchAsStream(input: RequestInfo | URL, init?: RequestInit): Promise<Response> {
  const response = await fetch(input, init);
  const type = response.ok ? response.headers.get("content-type") : undefined;

  if (type?.startsWith("text/html")) {
    await response.body?.cancel();
    return Response.json({ error: { message: "This is a web page, not a model" } }, { status: 404 });
  }
  if (!type?.startsWith("application/json")) return response;

  const body: unknown = JSON.parse(new TextDecoder().decode(await readCapped(response.body, MAX_FRAME_BYTES)));
  const { data } = completion.safeParse(body);
  const choices = data?.choices.map(({ message, finish_reason }) => ({
    finish_reason: finish_reason || "stop",
    delta: { ...message, tool_calls: message.tool_calls?.map((call, index) => ({ ...call, index })) },
  }));

  const event = JSON.stringify(data ? { ...data, choices } : body);
  return new Response(`data: ${event}\n\n`, { headers: { "content-type": "text/event-stream" } });
}
