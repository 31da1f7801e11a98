// @ts-check

/** What differs between the SDKs: how a tool is declared, where its calls are, and how results and images go back. */

import { AI_SDK_SCHEMA } from "./schemas.js";
import { inTurn } from "./turn_order.js";

/** @import { ModelResult, ModelTools, ToolSchema } from "./types/model_tools.d.ts" */
/** @import { Display } from "./types/runs.d.ts" */
/** @typedef {ModelTools["call"]} Call */

const IMAGES_LABEL = "The images that execute_code displayed:";

/** What one request to a model can carry. */
const MAX_IMAGES = 20;
const MAX_IMAGE_CHARS = 8 * 1024 * 1024;

/** How a result describes an image that is attached. */
const LISTS_IMAGES = /\{"mime_type":"image\/\w+","name":"(?:[^"\\]|\\.)*","bytes":\d+\}/;

/**
 * @param {ToolSchema} schema
 * @param {Call} call
 * @param {(runId: string) => Promise<Display[]>} imagesOf
 * @returns {Pick<ModelTools, "aiSdk" | "prepareStep">}
 */
export function aiSdkAdapter({ name, description, input_schema }, call, imagesOf) {
  // The SDK would change a Standard Schema's JSON Schema, so this is one of its own too. The server validates.
  const inputSchema = {
    [AI_SDK_SCHEMA]: true,
    jsonSchema: input_schema,
    validate: undefined,
    "~standard": /** @type {const} */ ({
      version: 1,
      vendor: "talaria",
      validate: (/** @type {unknown} */ value) => ({ value: Object(value) }),
    }),
  };

  return {
    aiSdk: {
      execute_code: {
        description,
        inputSchema,
        // The calls of one step get the same array of messages.
        execute: async (args, { abortSignal: signal, messages }) =>
          (await inTurn(messages ?? {}, () => call(name, args, { signal }))).content,
      },
    },

    // A tool's `toModelOutput` would not do: providers of chat completions send its images as base64 text.
    async prepareStep({ messages }) {
      const prepared = messages.filter(({ role, content }) =>
        role !== "user" || !String(Object(content)[0]?.text).startsWith(IMAGES_LABEL)
      );

      for (let at = prepared.length - 1, count = 0, chars = 0; at >= 0; at--) {
        const images = (await Promise.all(runsWithImagesIn(prepared[at], name).map(imagesOf))).flat()
          .filter(({ data }) => ++count <= MAX_IMAGES && (chars += data.length) <= MAX_IMAGE_CHARS);
        if (images.length === 0 && (count > MAX_IMAGES || chars > MAX_IMAGE_CHARS)) break;
        if (images.length === 0) continue;

        let after = at + 1;
        while (prepared[after]?.role === "tool") after++;
        const files = images.map(({ mime_type, data }) => ({ type: "file", mediaType: mime_type, data }));
        prepared.splice(after, 0, Object({ role: "user", content: [labelOf(images), ...files] }));
      }
      return { messages: prepared };
    },
  };
}

/**
 * @param {ToolSchema} schema
 * @param {Call} call
 * @returns {Pick<ModelTools, "openAi" | "answerOpenAi">}
 */
export function openAiAdapter({ name, description, input_schema: parameters }, call) {
  return {
    openAi: [{ type: "function", function: { name, description, parameters } }],

    async answerOpenAi({ tool_calls }, options) {
      const calls = (tool_calls ?? []).filter((one) => one.function?.name === name);
      const results = await callEach(calls, (one) => call(name, one.function?.arguments, options));
      const messages = results.map(([{ id }, { content }]) => /** @type {const} */ ({
        role: "tool",
        tool_call_id: id,
        content,
      }));

      // A tool's message cannot hold images.
      const images = results.flatMap(([, result]) => result.images);
      const parts = images.map((one) => /** @type {const} */ ({ type: "image_url", image_url: { url: urlOf(one) } }));
      return images.length === 0 ? messages : [...messages, { role: "user", content: [labelOf(images), ...parts] }];
    },
  };
}

/**
 * @param {ToolSchema} schema
 * @param {Call} call
 * @returns {Pick<ModelTools, "openAiResponses" | "answerOpenAiResponses">}
 */
export function openAiResponsesAdapter({ name, description, input_schema: parameters }, call) {
  return {
    // Strict mode allows neither optional arguments nor the free-form `inputs`.
    openAiResponses: [{ type: "function", name, description, parameters, strict: false }],

    async answerOpenAiResponses({ output }, options) {
      const calls = output.map(Object).filter((item) => item.type === "function_call" && item.name === name);
      const results = await callEach(calls, (item) => call(name, item.arguments, options));

      return results.map(([{ call_id }, { content: text, images }]) => ({
        type: "function_call_output",
        call_id,
        output: images.length === 0 ? text : [
          { type: "input_text", text },
          ...images.map((one) => /** @type {const} */ ({ type: "input_image", image_url: urlOf(one), detail: "auto" })),
        ],
      }));
    },
  };
}

/**
 * @param {ToolSchema} schema
 * @param {Call} call
 * @returns {Pick<ModelTools, "anthropic" | "answerAnthropic">}
 */
export function anthropicAdapter({ name, description, input_schema }, call) {
  /** @param {ModelResult} result */
  const contentOf = ({ content: text, images }) =>
    images.length === 0 ? text : [
      /** @type {const} */ ({ type: "text", text }),
      ...images.map(({ mime_type, data }) => /** @type {const} */ ({
        type: "image",
        source: { type: "base64", media_type: mime_type, data },
      })),
    ];

  /** The tool runner starts the calls of one message together. @type {object | undefined} */
  let turn;

  return {
    // The SDK's tool runner calls `parse` and `run`. A request leaves them out, as JSON does every function.
    anthropic: [{
      name,
      description,
      input_schema,
      parse: (input) => input,
      async run(input, context) {
        queueMicrotask(() => turn = undefined);
        return contentOf(await inTurn(turn ??= {}, () => call(name, input, { signal: context?.signal ?? undefined })));
      },
    }],

    async answerAnthropic({ content }, options) {
      const calls = content.map(Object).filter((block) => block.type === "tool_use" && block.name === name);
      const results = await callEach(calls, (block) => call(name, block.input, options));

      return results.map(([{ id }, result]) => ({
        type: "tool_result",
        tool_use_id: id,
        content: contentOf(result),
        is_error: result.failed,
      }));
    },
  };
}

/**
 * Pairs each of a reply's calls with its result.
 * @template T
 * @param {T[]} calls
 * @param {(call: T) => Promise<ModelResult>} make
 * @returns {Promise<[T, ModelResult][]>}
 */
function callEach(calls, make) {
  return Promise.all(calls.map(async (call) => [call, await inTurn(calls, () => make(call))]));
}

/**
 * @param {{ role: string, content: unknown } | undefined} message
 * @param {string} tool
 * @returns {string[]}
 */
function runsWithImagesIn(message, tool) {
  if (message?.role !== "tool" || !Array.isArray(message.content)) return [];

  return message.content.flatMap(({ toolName, output }) => {
    if (toolName !== tool || output?.type !== "text" || !LISTS_IMAGES.test(output.value)) return [];
    return /"run_id":"([\w-]+)"/.exec(output.value)?.[1] ?? [];
  });
}

/** @param {Display[]} images */
function labelOf(images) {
  return /** @type {const} */ ({ type: "text", text: `${IMAGES_LABEL} ${images.map(({ name }) => name).join(", ")}` });
}

/** @param {Display} image */
function urlOf({ mime_type, data }) {
  return `data:${mime_type};base64,${data}`;
}
