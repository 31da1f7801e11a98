const encoder = new TextEncoder();

/**
 * A model on loopback that speaks OpenAI's chat completions and Anthropic's messages. `script` is a list of replies, or
 * a function of `{ body, headers, messages, prompt, turn }`. A reply is text, a `Response`, or
 * `{ text, reasoning, calls: [[name, arguments]], finish, cut, whole }`. Arguments that are a string are sent as they are.
 */
export function modelServer(script, { keepRequests = true } = {}) {
  const requests = [];
  let served = 0;

  const stop = new AbortController();
  const listening = { hostname: "127.0.0.1", port: 0, onListen() {}, signal: stop.signal };
  const server = Deno.serve(listening, async (request) => {
    const { pathname } = new URL(request.url);
    if (pathname === "/v1/models") return Response.json({ data: [{ id: "small" }, { id: "large" }] });

    const body = await request.json();
    const { messages } = body;
    const seen = {
      body,
      messages,
      headers: Object.fromEntries(request.headers),
      prompt: textOf(messages.find(({ role }) => role === "user").content),
      turn: messages.filter(({ role }) => role === "assistant").length,
      at: performance.now(),
    };
    if (keepRequests) requests.push(seen);

    const number = served++;
    const given = Array.isArray(script) ? script[number] : await script(seen);
    if (given === undefined) return failure(400, "The script has no more replies.");
    if (given instanceof Response) return given;

    const reply = normalised(given, number);
    const isAnthropic = pathname === "/v1/messages";
    if (reply.whole) return Response.json(isAnthropic ? anthropicMessage(reply) : completion(reply));
    return eventStream(isAnthropic ? anthropicEvents(reply) : openAiEvents(reply), reply);
  });

  const url = `http://127.0.0.1:${server.addr.port}/v1`;
  return {
    url,
    requests,
    /** The `model` section of a config that uses this server. */
    config: { default: "scripted", base_url: url, api_key: "key-of-the-tests", retry_seconds: 0.01 },
    async [Symbol.asyncDispose]() {
      stop.abort();
      await server.finished;
    },
  };
}

export function failure(status, message, headers) {
  return Response.json({ type: "error", error: { message, type: "api_error" } }, { status, headers });
}

/** The results of the last turn's calls, as a request carries them. */
export function lastResults({ messages }) {
  const from = messages.findLastIndex(({ role }) => role === "assistant") + 1;
  return messages.slice(from).filter(({ role }) => role === "tool").map(({ content }) => JSON.parse(content));
}

function textOf(content) {
  return typeof content === "string" ? content : content.map(({ text }) => text ?? "").join("");
}

function normalised(given, number) {
  const { calls = [], ...reply } = typeof given === "string" ? { text: given } : given;

  return {
    ...reply,
    calls: calls.map(([name, args = {}], index) => ({
      id: `call_${number}_${index}`,
      name,
      json: typeof args === "string" ? args : JSON.stringify(args),
    })),
  };
}

function halves(text) {
  const characters = Array.from(text ?? "");
  const middle = characters.length >> 1;
  return [characters.slice(0, middle).join(""), characters.slice(middle).join("")].filter(Boolean);
}

const USAGE = { prompt_tokens: 10, completion_tokens: 5, total_tokens: 15 };

function completion({ text, reasoning, calls }) {
  const tool_calls = calls.map(({ id, name, json }) => ({ id, type: "function", function: { name, arguments: json } }));
  const message = { role: "assistant", content: text ?? null, reasoning_content: reasoning, tool_calls };
  return { choices: [{ index: 0, message, finish_reason: calls.length > 0 ? "tool_calls" : "stop" }], usage: USAGE };
}

function anthropicMessage({ text, calls }) {
  const uses = calls.map(({ id, name, json }) => ({ type: "tool_use", id, name, input: JSON.parse(json) }));
  const content = [...text ? [{ type: "text", text }] : [], ...uses];
  const stop_reason = calls.length > 0 ? "tool_use" : "end_turn";
  return { type: "message", role: "assistant", content, stop_reason, usage: { input_tokens: 10, output_tokens: 5 } };
}

function openAiEvents({ text, reasoning, calls, finish = calls.length > 0 ? "tool_calls" : "stop" }) {
  const deltas = [
    ...halves(reasoning).map((reasoning_content) => ({ reasoning_content })),
    ...halves(text).map((content) => ({ content })),
    ...calls.flatMap(({ id, name, json }, index) => [
      { tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] },
      ...halves(json).map((part) => ({ tool_calls: [{ index, function: { arguments: part } }] })),
    ]),
  ];
  const data = (value) => `data: ${JSON.stringify(value)}\n\n`;

  return {
    body: deltas.map((delta) => data({ choices: [{ index: 0, delta }] })),
    end: [data({ choices: [{ index: 0, delta: {}, finish_reason: finish }], usage: USAGE }), "data: [DONE]\n\n"],
  };
}

function anthropicEvents({ text, reasoning, calls, finish = calls.length > 0 ? "tool_use" : "end_turn" }) {
  const blocks = [
    reasoning && [{ type: "thinking", thinking: "" }, [
      ...halves(reasoning).map((thinking) => ({ type: "thinking_delta", thinking })),
      { type: "signature_delta", signature: "signed" },
    ]],
    text && [{ type: "text", text: "" }, halves(text).map((text) => ({ type: "text_delta", text }))],
    ...calls.map(({ id, name, json }) => [
      { type: "tool_use", id, name, input: {} },
      halves(json).map((partial_json) => ({ type: "input_json_delta", partial_json })),
    ]),
  ].filter(Boolean);
  const event = (type, rest) => `event: ${type}\ndata: ${JSON.stringify({ type, ...rest })}\n\n`;

  return {
    body: [
      event("message_start", { message: { id: "m", model: "scripted", usage: { input_tokens: 10 } } }),
      ...blocks.flatMap(([content_block, deltas], index) => [
        event("content_block_start", { index, content_block }),
        ...deltas.map((delta) => event("content_block_delta", { index, delta })),
        event("content_block_stop", { index }),
      ]),
    ],
    end: [
      event("message_delta", { delta: { stop_reason: finish }, usage: { output_tokens: 5 } }),
      event("message_stop"),
    ],
  };
}

/** `cut` is "close" for a stream that ends early, "reset" for one that breaks, and "stall" for one that goes silent. */
function eventStream({ body, end }, { cut }) {
  const headers = { "content-type": "text/event-stream" };
  if (!cut) return new Response([...body, ...end].join(""), { headers });
  if (cut === "close") return new Response(body.join(""), { headers });

  const stream = new ReadableStream({
    start(controller) {
      controller.enqueue(encoder.encode(body.join("")));
      if (cut === "reset") setTimeout(() => controller.error(new Error("The test cuts this stream.")), 20);
    },
  });
  return new Response(stream, { headers });
}
