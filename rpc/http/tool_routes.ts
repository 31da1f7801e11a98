import { z } from "zod";
import { ToolError } from "../../runtime/lib/errors.ts";
import { toolSchemas } from "../../runtime/tool/catalog.ts";
import { NO_ANSWER_HINT, type PromptHandler } from "../../runtime/tool/prompt.ts";
import { Scope } from "../../runtime/tool/scope.ts";
import { EFFECTS } from "../../runtime/tool/tool.ts";
import { jsonResponse } from "../error_response.ts";
import { readJson } from "./read_body.ts";
import { type App, json, route, type RouteDeps } from "./route.ts";

const anyObject = z.record(z.string(), z.unknown());
const tool = z.object({
  name: z.string(),
  toolset: z.string(),
  description: z.string(),
  effects: z.array(z.enum(EFFECTS)),
  input_schema: anyObject,
  output_schema: anyObject.optional(),
});

const cannotWait: PromptHandler = async ({ reason, question }, _signal, _call, askCallback) => {
  if (askCallback) return await askCallback();

  if (question !== undefined) {
    throw new ToolError(
      "unavailable",
      `Only a script, sent to POST /v1/runs, can wait for an answer. ${NO_ANSWER_HINT}`,
    );
  }

  const hint = "Make the call from a script, with POST /v1/runs, and it will wait for an answer.";
  throw new ToolError("denied", `${reason} That needs approval, which a single call cannot wait for. ${hint}`);
};

export function addToolRoutes(app: App, { kernel: { registry, runner } }: RouteDeps): void {
  route(app, {
    method: "get",
    path: "/v1/tools",
    operationId: "listTools",
    summary: "List the tools that this token can call",
    responses: { 200: json(z.object({ tools: z.array(tool) }), "Their schemas.") },
  }, async ({ var: { client } }) => {
    await registry.sources.discover(client.enabled);
    const tools = toolSchemas(client.enabled).map((schema) => ({
      ...schema,
      toolset: registry.tools.get(schema.name)!.toolset,
      effects: client.enabled.tools.get(schema.name)!.effects,
    }));
    return jsonResponse({ tools });
  });

  route(app, {
    method: "post",
    path: "/v1/tools/{name}",
    operationId: "callTool",
    summary: "Call one tool, in a scope of its own",
    request: {
      params: z.object({ name: z.string() }),
      body: { content: { "application/json": { schema: anyObject } } },
    },
    responses: { 200: json(z.unknown(), "The tool's result.") },
  }, async ({ req, var: { client } }) => {
    const args = await readJson(req.raw);

    await using scope = new Scope({ ...client, keepsProcesses: "runtime" }, cannotWait);
    return jsonResponse(await runner.callTool(req.param("name")!, args, scope));
  });
}
