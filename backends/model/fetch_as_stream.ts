import { z } from "zod";

const completion = z.looseObject({
  choices: z.array(z.looseObject({ message: z.looseObject({ tool_calls: z.array(z.looseObject({})).nullish() }) })),
});

/** Some OpenAI-compatible servers answer a request for a stream with one whole completion. It becomes one event. */
export async function fetchAsStream(input: RequestInfo | URL, init?: RequestInit): Promise<Response> {
  const response = await fetch(input, init);
  if (!response.ok || !response.headers.get("content-type")?.startsWith("application/json")) return response;

  const body: unknown = await response.json();
  const { data } = completion.safeParse(body);
  const choices = data?.choices.map(({ message, ...choice }) => ({
    finish_reason: "stop",
    ...choice,
    delta: { ...message, tool_calls: message.tool_calls?.map((call, index) => ({ ...call, index })) },
  }));

  const event = JSON.stringify(data ? { ...data, choices } : body);
  return new Response(`data: ${event}\n\n`, { headers: { "content-type": "text/event-stream" } });
}
