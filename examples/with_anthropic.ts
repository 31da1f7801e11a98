/** A loop of your own on Anthropic's messages. Set ANTHROPIC_BASE_URL, ANTHROPIC_API_KEY and MODEL, and give a prompt. */

import { createRuntime } from "../mod.ts";

const { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: key = "", MODEL: model } = Deno.env.toObject();
const headers = { "content-type": "application/json", "x-api-key": key, "anthropic-version": "2023-06-01" };

await using runtime = await createRuntime({ toolsets: ["file", "safe"] });
const { anthropic: tools, call } = await runtime.modelTools();
const messages: unknown[] = [{ role: "user", content: Deno.args.join(" ") }];

for (let turn = 0; turn < 10; turn++) {
  const body = JSON.stringify({ model, max_tokens: 4096, tools, messages });
  const response = await fetch(`${url}/v1/messages`, { method: "POST", headers, body });
  if (!response.ok) throw new Error(await response.text());

  const { content: blocks } = await response.json();
  const results = [];
  for (const block of blocks) {
    if (block.type === "text") console.log(block.text);
    if (block.type !== "tool_use") continue;

    const { content: text, failed, images } = await call(block.name, block.input);
    const pictures = images.map(({ mime_type: media_type, data }) => ({
      type: "image",
      source: { type: "base64", media_type, data },
    }));
    const content = pictures.length > 0 ? [{ type: "text", text }, ...pictures] : text;
    results.push({ type: "tool_result", tool_use_id: block.id, content, is_error: failed });
  }

  if (results.length === 0) break;
  messages.push({ role: "assistant", content: blocks }, { role: "user", content: results });
}
