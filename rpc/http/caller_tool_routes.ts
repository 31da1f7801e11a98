import { z } from "zod";
import { submitToolResults, toolResults } from "../../runtime/runs/waits/tool_results.ts";
import { parseArguments } from "../../runtime/tool/arguments.ts";
import { callerTools, checkCallerTools, defineCallerTools } from "../../runtime/tool/caller_tools.ts";
import { toolSchema, usableTools } from "../../runtime/tool/catalog.ts";
import { jsonResponse } from "../error_response.ts";
import { unlessTakenOver } from "./attach_route.ts";
import { readJson } from "./read_body.ts";
import { type App, idParameter, json, route, type RouteDeps } from "./route.ts";
import { bodyOfSettled, bodyOfStored, runResponses } from "./run_body.ts";
import { narrowToolsets, submission, wait } from "./submission.ts";

const resultsBody = z.strictObject({ results: toolResults, wait });

const describeBody = z.strictObject({ tools: callerTools.default([]), toolsets: submission.shape.toolsets });

const description = z.object({
  name: z.literal("execute_code"),
  description: z.string(),
  input_schema: z.record(z.string(), z.unknown()),
});

/** Add these before `POST /v1/tools/{name}`, which would otherwise take "describe" for the name of a tool. */
export function addCallerToolRoutes(app: App, { kernel, agent, closing }: RouteDeps): void {
  const { control, registry, store } = kernel;

  route(app, {
    method: "post",
    path: "/v1/runs/{id}/tool_results",
    operationId: "submitToolResults",
    summary: "Give a run the results of some or all of its tool_calls",
    request: {
      params: idParameter,
      body: { required: true, content: { "application/json": { schema: resultsBody } } },
    },
    responses: runResponses,
  }, async ({ req, var: { client } }) => {
    const id = req.param("id")!;
    const body = await readJson(req.raw, { envelope: 3 });
    const { results, wait } = parseArguments({ name: "tool results", input: resultsBody }, body);

    const held = await submitToolResults(kernel, id, results, { principal: client, signal: closing });
    if (wait && held) return jsonResponse(unlessTakenOver(store, req, bodyOfSettled(kernel, await held.settled())));

    if (held && !held.log.isClosed) await held.log.commit();
    const run = wait ? await control.settled(control.find(id), closing) : control.find(id);
    return jsonResponse(unlessTakenOver(store, req, bodyOfStored(kernel, run)), wait && !closing.aborted ? 200 : 202);
  });

  route(app, {
    method: "post",
    path: "/v1/tools/describe",
    operationId: "describeExecuteCode",
    summary: "Describe execute_code for a model whose scripts can also call your tools",
    request: { body: { content: { "application/json": { schema: describeBody } } } },
    responses: { 200: json(description, "The tool to offer to a model.") },
  }, async ({ req, var: { client } }) => {
    const body = await readJson(req.raw);
    const { tools, toolsets } = parseArguments({ name: "a description", input: describeBody }, body);
    const enabled = toolsets ? narrowToolsets(toolsets, client.enabled, registry) : client.enabled;

    await checkCallerTools(tools, enabled, registry);
    await registry.sources.discover(enabled);

    const listed = defineCallerTools(tools, enabled, () => Promise.reject(new Error("Only a run can call this.")));
    return jsonResponse(agent.schemas.executeCode(enabled, usableTools({ tools: listed }).map(toolSchema)));
  });
}
