/** The AI SDK's own loop, with Talaria's tools. Set OPENAI_BASE_URL, OPENAI_API_KEY and MODEL, and give a prompt. */

import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, stepCountIs } from "ai";
import { createRuntime } from "../mod.ts";

const { OPENAI_BASE_URL: baseURL = "", OPENAI_API_KEY: apiKey, MODEL: name = "" } = Deno.env.toObject();
const model = createOpenAICompatible({ name: "mine", baseURL, apiKey })(name);

await using runtime = await createRuntime({ toolsets: ["file", "safe"] });
const { aiSdk: tools, prepareStep } = await runtime.modelTools();

// prepareStep shows the model the images that its scripts display. Leave it out for a model without vision.
const { text } = await generateText({
  model,
  tools,
  prepareStep,
  prompt: Deno.args.join(" "),
  stopWhen: stepCountIs(10),
});
console.log(text);
