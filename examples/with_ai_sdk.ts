/** The AI SDK's own loop, with Talaria's tools. Set OPENAI_BASE_URL, OPENAI_API_KEY and MODEL, and give a prompt. */

import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, stepCountIs } from "ai";
import { createRuntime } from "../mod.ts";

const { OPENAI_BASE_URL: baseURL = "", OPENAI_API_KEY: apiKey, MODEL: name = "" } = Deno.env.toObject();
const model = createOpenAICompatible({ name: "mine", baseURL, apiKey })(name);

await using runtime = await createRuntime({ toolsets: ["file", "safe"] });
const { aiSdk: tools } = await runtime.modelTools();

const { text } = await generateText({ model, tools, prompt: Deno.args.join(" "), stopWhen: stepCountIs(10) });
console.log(text);
