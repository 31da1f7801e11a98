/** Never run. `deno task check` checks that the client's types fit those of the SDKs. */

import type Anthropic from "@anthropic-ai/sdk";
import { generateText, jsonSchema, type LanguageModel, streamText, tool } from "ai";
import type OpenAI from "openai";
import { z } from "zod";
import type { Talaria } from "../../../../rpc/clients/typescript/mod.js";

export async function useEachSdk(talaria: Talaria, model: LanguageModel, openai: OpenAI, anthropic: Anthropic) {
  const codeMode = await talaria.modelTools({
    tools: {
      price: tool({ inputSchema: z.object({ item: z.string() }), execute: ({ item }) => item.length }),
      stock: tool({ inputSchema: jsonSchema<{ id: number }>({}), needsApproval: true, execute: ({ id }) => id }),
    },
  });

  await generateText({ model, prompt: "", tools: codeMode.aiSdk, prepareStep: codeMode.prepareStep });
  streamText({ model, prompt: "", tools: codeMode.aiSdk, prepareStep: codeMode.prepareStep });

  const { choices } = await openai.chat.completions.create({ model: "", messages: [], tools: codeMode.openAi });
  await openai.chat.completions.create({ model: "", messages: await codeMode.answerOpenAi(choices[0]!.message) });

  const response = await openai.responses.create({ model: "", input: "", tools: codeMode.openAiResponses });
  await openai.responses.create({ model: "", input: await codeMode.answerOpenAiResponses(response) });

  const request = { model: "", max_tokens: 1, tools: codeMode.anthropic, messages: [] };
  const content = await codeMode.answerAnthropic(await anthropic.messages.create(request));
  await anthropic.messages.create({ ...request, messages: [{ role: "user", content }] });
  await anthropic.beta.messages.toolRunner(request);
}
