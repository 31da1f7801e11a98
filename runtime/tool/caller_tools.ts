/** Tools that a run's caller declares, and runs itself. */

import { z } from "zod";
import { ERROR_CODES, messageOf, ToolError } from "../lib/errors.ts";
import { isRecord, parseJson, stringifyJson } from "../lib/json.ts";
import { floatText } from "../lib/json_spelling.ts";
import type { SchemaCheck } from "./json_schema.ts";
import { argumentNormalizer, withIntegers } from "./normalize_arguments.ts";
import type { Registry } from "./registry.ts";
import type { EnabledTools } from "./scope.ts";
import { shapeOf } from "./stubs/shape.ts";
import { EFFECTS, hasSideEffects, type Tool, type ToolContext } from "./tool.ts";
import { TOOL_NAME } from "./user_tool.ts";

const MAX_TOOLS = 1000;

/** The `tools` object of Python or of JavaScript does not give these as attributes. */
const RESERVED_NAMES = /^(then$|toJSON$|__)/;

/** Matches any JSON that holds a float. */
const FLOAT = /\d[.eE]/;

const jsonSchema = z.record(z.string(), z.unknown());

const callerTool = z.strictObject({
  name: z.string().regex(TOOL_NAME, 'Use 1 to 64 letters, digits, "_" or "-"'),
  description: z.string().default("").describe("What a model is told about the tool."),
  input_schema: jsonSchema.default({ type: "object" }).describe("A JSON Schema of the arguments, which are an object."),
  output_schema: jsonSchema.nullish().describe("A JSON Schema of the result. A result that breaks it fails its call."),
  effects: z.array(z.enum(EFFECTS)).default(["write"])
    .describe("The most that a call may do. Under safe, a tool that can write or execute is not enabled."),
});

export const callerTools = z.array(callerTool).max(MAX_TOOLS);

export type CallerTool = z.output<typeof callerTool>;

/** The caller's answer to one call. */
export interface ToolOutcome {
  output?: unknown;
  error?: { message: string; code?: string | null };
}

/** Hands a call to the caller. `input` is JSON, and so is the `ToolOutcome` that it resolves to. */
export type AskCaller = (name: string, input: string, context: ToolContext) => Promise<string>;

/** Throws `invalid_arguments` for a name that is taken, or a schema that is not valid. */
export async function checkCallerTools(
  tools: readonly CallerTool[],
  enabled: EnabledTools,
  registry: Registry,
): Promise<void> {
  const { compileSchema } = await import("./json_schema.ts");
  const seen = new Set<string>();

  for (const [at, tool] of tools.entries()) {
    const { name, input_schema: { type = "object" } } = tool;
    const invalid = (field: string, problem: string) =>
      new ToolError("invalid_arguments", `tools.${at}.${field}: ${problem}`);

    if (seen.has(name)) throw invalid("name", `Two tools are named ${name}. Rename one of them.`);
    seen.add(name);

    const { isAmbient, scriptable } = registry.tools.get(name)?.tool ?? {};
    if (isAmbient || scriptable === false || RESERVED_NAMES.test(name)) {
      throw invalid("name", `The name ${name} is reserved. Rename your tool.`);
    }
    if (enabled.tools.has(name) || registry.sources.mayOffer(enabled, name)) {
      throw invalid("name", `The server has a tool named ${name}. Rename yours, or leave that one out of toolsets.`);
    }
    if (type !== "object") throw invalid("input_schema", 'Arguments have names, so its type must be "object".');

    for (const field of ["input_schema", "output_schema"] as const) {
      try {
        if (tool[field]) compileSchema(tool[field]);
      } catch (error) {
        throw invalid(field, `The schema of ${name} is not valid. ${messageOf(error)}`);
      }
    }
  }
}

/** The tools by name. Under `safe`, those with side effects are `unavailable`. */
export function defineCallerTools(
  tools: readonly CallerTool[],
  { safe }: EnabledTools,
  ask: AskCaller,
): Map<string, Tool> {
  return new Map(tools.map((tool) => [tool.name, defineCallerTool(tool, safe, ask)]));
}

function defineCallerTool(declared: CallerTool, isSafe: boolean, ask: AskCaller): Tool {
  const { name, description, effects, input_schema, output_schema } = declared;
  const normalize = argumentNormalizer(input_schema);
  const shape = shapeOf(input_schema);
  let checks: Promise<{ input: SchemaCheck; output?: SchemaCheck }> | undefined;

  const loadChecks = () =>
    checks ??= import("./json_schema.ts").then(({ compileSchema }) => ({
      input: compileSchema(input_schema),
      output: output_schema ? compileSchema(output_schema) : undefined,
    }));

  return {
    name,
    description,
    effects,
    input: z.unknown().overwrite((args) => isRecord(args) ? normalize(args) : args),
    jsonSchemas: { input_schema, ...output_schema && { output_schema } },
    ...isSafe && hasSideEffects(effects) && {
      unavailable: `${name} is not enabled: it can write or execute, which safe rules out. ` +
        `If it cannot, declare its effects, such as [] or ["read"].`,
    },

    // This comes before the policy, so that nobody is asked to approve a call that is not valid.
    async intent(args) {
      const problem = (await loadChecks()).input(args);
      if (problem !== undefined) throw new ToolError("invalid_arguments", `Invalid arguments for ${name}. ${problem}`);
      return {};
    },

    async run(args, context) {
      const input = stringifyJson(args);
      const answer = await ask(name, FLOAT.test(input) ? stringifyJson(withIntegers(args, shape)) : input, context);
      const outcome = parseJson(answer, { envelope: 1 }) as ToolOutcome;
      if (outcome.error) throw errorOf(outcome.error);

      const problem = (await loadChecks()).output?.(outcome.output);
      if (problem !== undefined) {
        throw new ToolError("failed", `The result of ${name} does not match its output_schema. ${problem}`);
      }

      const float = floatText(outcome, "output");
      return float === undefined ? outcome.output : JSON.rawJSON(float);
    },
  };
}

/** Scripts branch on a fixed list of codes, so any other goes into the message. */
function errorOf({ message, code }: NonNullable<ToolOutcome["error"]>): ToolError {
  const known = ERROR_CODES.find((known) => known === code);
  return new ToolError(known ?? "failed", known || !code ? message : `${message} (${code})`);
}
