/** A loop of your own on OpenAI's chat completions. Set OPENAI_BASE_URL, OPENAI_API_KEY and MODEL, and give a prompt. */

import { createRuntime } from "../mod.ts";

const { OPENAI_BASE_URL: url, OPENAI_API_KEY: key, MODEL: model } = Deno.env.toObject();
const headers = { "content-type": "application/json", authorization: `Bearer ${key}` };

await using runtime = await createRuntime({ toolsets: ["file", "safe"] });
const { openAi: tools, call } = await runtime.modelTools();
const messages: unknown[] = [{ role: "user", content: Deno.args.join(" ") }];

for (let turn = 0; turn < 10; turn++) {
  const body = JSON.stringify({ model, tools, messages });
  const response = await fetch(`${url}/chat/completions`, { method: "POST", headers, body });
  if (!response.ok) throw new Error(await response.text());

  const { choices: [{ message }] } = await response.json();
  messages.push(message);
  if (message.content) console.log(message.content);
  if (!message.tool_calls?.length) break;

  const pictures = [];
  for (const { id, function: { name, arguments: json } } of message.tool_calls) {
    const { content, images } = await call(name, json);
    messages.push({ role: "tool", tool_call_id: id, content });
    pictures.push(...images.map(({ mime_type, data }) => ({ url: `data:${mime_type};base64,${data}` })));
  }

  // A tool's message cannot hold images. Leave this out for a model without vision.
  const content = pictures.map((image_url) => ({ type: "image_url", image_url }));
  if (content.length > 0) messages.push({ role: "user", content });
}
