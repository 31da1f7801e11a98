// @ts-check

/** The caller's functions: how they are described to the server, and how a call to one is made. */

import { messageOf, ToolError } from "./errors.js";
import { entriesOf, stringifyJson } from "./json.js";
import { readSchema, withPatternsDescribed } from "./schemas.js";

/** @import { ToolCall } from "./types/runs.d.ts" */
/** @import { RunHandlers, ToolContext, ToolDefinition, Tools } from "./types/tools.d.ts" */

const ERROR_CODES = new Set([
  "unknown_tool",
  "not_enabled",
  "unavailable",
  "invalid_arguments",
  "not_found",
  "denied",
  "limit_exceeded",
  "timeout",
  "outcome_unknown",
  "failed",
]);

const MAX_MESSAGE_CHARS = 10_000;

/**
 * @typedef {object} Tool
 * @property {{ name: string, effects?: readonly string[] } & Record<string, unknown>} declaration For the server.
 * @property {ToolDefinition} definition
 * @property {(input: unknown) => Promise<unknown>} parse
 */

/**
 * @param {Tools} [tools]
 * @returns {Promise<Map<string, Tool>>}
 */
export async function prepareTools(tools = {}) {
  if (Array.isArray(tools)) throw new TypeError("tools: Pass an object whose keys are the tools' names, not an array.");

  const prepared = new Map();
  for (const [name, tool] of entriesOf(tools, "tools")) {
    prepared.set(name, await prepareTool(name, typeof tool === "function" ? definitionOf(tool, tools) : tool));
  }
  return prepared;
}

/**
 * A plain function is called as a method of `tools`. If it is an async generator, the script gets all of its values.
 * @param {(input: unknown, context: ToolContext) => unknown} tool
 * @param {Tools} tools
 * @returns {ToolDefinition}
 */
function definitionOf(tool, tools) {
  return {
    async execute(input, context) {
      const output = await tool.call(tools, input, context);
      if (!isAsyncGenerator(output)) return output;

      const values = [];
      for await (const value of output) {
        context.signal.throwIfAborted();
        values.push(value);
      }
      return values;
    },
  };
}

/**
 * @param {unknown} value
 * @returns {value is AsyncGenerator}
 */
function isAsyncGenerator(value) {
  return Object.prototype.toString.call(value) === "[object AsyncGenerator]";
}

/** @param {Map<string, Tool>} tools */
export function declarationsOf(tools) {
  return Array.from(tools.values(), ({ declaration }) => declaration);
}

/**
 * @param {string} name
 * @param {ToolDefinition} definition
 * @returns {Promise<Tool>}
 */
async function prepareTool(name, definition) {
  if (typeof definition.execute !== "function") {
    throw new TypeError(`tools.${name}: Pass a function, or an object with an execute function.`);
  }

  const misnamed = ["parameters", "input_schema", "input", "schema"].find((key) => key in definition);
  if (misnamed && !definition.inputSchema) throw new TypeError(`tools.${name}: Rename ${misnamed} to inputSchema.`);

  const { description, inputSchema = { type: "object" }, outputSchema, effects } = definition;
  const input = await readSchema(inputSchema, `tools.${name}.inputSchema`);
  const output = outputSchema && await readSchema(outputSchema, `tools.${name}.outputSchema`);
  const text = typeof description === "function" ? description({ context: undefined }) : description;

  const declaration = {
    name,
    description: text,
    input_schema: input.checksItself ? withPatternsDescribed(input.jsonSchema) : input.jsonSchema,
    output_schema: output?.jsonSchema,
    effects,
  };
  return { declaration, definition, parse: input.parse };
}

/**
 * Whether a call may be made a second time without harm. With `network`, it may have sent a POST.
 * @param {Tool | undefined} tool
 */
export function isReadOnly(tool) {
  return tool?.declaration.effects?.every((effect) => effect === "read") ?? false;
}

/**
 * Makes a call, and returns the JSON of its item in `tool_results`. It never throws.
 * @param {Tool} tool
 * @param {ToolCall} call
 * @param {{ runId: string, signal: AbortSignal, approve: RunHandlers["approve"] }} run
 */
export async function callTool({ definition, parse }, call, { runId, signal, approve }) {
  /** @type {ToolContext} */
  const context = { runId, toolCallId: call.id, signal, abortSignal: signal, messages: [], context: undefined };
  let output;

  try {
    const input = await parse(call.input);
    const { needsApproval } = definition;
    if (typeof needsApproval === "function" ? await needsApproval(input, context) : needsApproval) {
      await askApproval(call, context, approve);
    }

    signal.throwIfAborted();
    output = await definition.execute?.(input, context);
    // As in the AI SDK, a generator's earlier values are progress reports.
    if (isAsyncGenerator(output)) {
      const values = output;
      output = undefined;
      for await (output of values) signal.throwIfAborted();
    }
  } catch (thrown) {
    const { code } = Object(thrown);
    return errorResult(call.id, ERROR_CODES.has(code) ? code : "failed", messageOf(thrown));
  }

  try {
    return `{"id":${JSON.stringify(call.id)},"output":${stringifyJson(output)}}`;
  } catch (error) {
    return errorResult(call.id, "failed", `The result of ${call.name} is not JSON data: ${messageOf(error)}`);
  }
}

/**
 * @param {string} id
 * @param {string} code
 * @param {string} message
 */
export function errorResult(id, code, message) {
  return JSON.stringify({ id, error: { code, message: message.slice(0, MAX_MESSAGE_CHARS) || "The tool failed." } });
}

/** @param {ToolCall} call */
export function unknownOutcome({ id, name }) {
  const hint = "If it is safe to repeat, resume the run with retry.";
  return errorResult(id, "outcome_unknown", `The call to ${name} was begun before, and may have taken effect. ${hint}`);
}

/**
 * @param {ToolCall} call
 * @param {ToolContext} context
 * @param {RunHandlers["approve"]} approve
 */
async function askApproval({ id, name, input }, { runId, signal }, approve) {
  const reason = `The tool ${name} needs approval.`;
  if (!approve) throw new ToolError("denied", `${reason} There is nobody to ask: the run has no approve callback.`);

  const request = { id, run_id: runId, tool: name, arguments: input, reason, catastrophic: false };
  const decision = await approve(request, { signal });
  if (!["once", "session", "always"].includes(decision)) throw new ToolError("denied", `${reason} It was denied.`);
}
