import type { Context, HonoRequest } from "hono";
import { z } from "zod";
import { isFinal, type RunRow, STATUSES } from "../../runtime/journal/run_index.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { stringifyJson } from "../../runtime/lib/json.ts";
import { nestMetadata, runFilters } from "../../runtime/runs/metadata.ts";
import { checkNotUnrepeatable, ConflictError } from "../../runtime/runs/run_control.ts";
import { runDetail, type RunEvent, runPage } from "../../runtime/runs/run_schemas.ts";
import type { StartedRun } from "../../runtime/runs/runner.ts";
import { parseArguments } from "../../runtime/tool/arguments.ts";
import { checkCallerTools } from "../../runtime/tool/caller_tools.ts";
import type { Principal } from "../../runtime/tool/scope.ts";
import { jsonResponse } from "../error_response.ts";
import { unlessTakenOver } from "./attach_route.ts";
import { readJson } from "./read_body.ts";
import { type App, type Env, idParameter, json, route, type RouteDeps } from "./route.ts";
import { bodyOfSettled, bodyOfStored, runResponses } from "./run_body.ts";
import { idempotencyOf, narrowToolsets, readSubmission, scriptQuery, submission, wait } from "./submission.ts";

/** Often enough to keep proxies from timing out, and to notice a client that has disconnected. */
const KEEP_ALIVE_MS = 15_000;

const bareScript = { schema: z.string() };

const position = z.string().regex(/^\d{1,15}$/, "Expected a value that the server gave out");

const pageQuery = z.strictObject({
  limit: z.int().min(1).max(1000).default(50),
  cursor: position.optional().describe("The next_cursor of the page before."),
  status: z.enum(STATUSES).optional(),
  ...runFilters.shape,
});

const detailQuery = z.object({
  wait: z.boolean().default(false).describe("Answer once the run has ended, or awaits approval or tool results."),
});

const resumeBody = z.strictObject({
  retry: z.boolean().default(false).describe("Make again the calls whose outcome is unknown."),
  wait,
});

export function addRunRoutes(app: App, { kernel, webhooks, workspaces, closing, closed }: RouteDeps): void {
  const { runner, control, viewer, journal, registry, store, dispatcher: { gate } } = kernel;
  const runOf = ({ req, var: { client } }: Context<Env>) => control.find(req.param("id")!, client.owner);

  async function respond(req: HonoRequest, { id, settled }: StartedRun, waits: boolean): Promise<Response> {
    const body = waits ? bodyOfSettled(kernel, await settled()) : bodyOfStored(kernel, control.find(id));
    return jsonResponse(unlessTakenOver(store, req, body), waits ? 200 : 202);
  }

  async function replayResponse(req: HonoRequest, earlier: RunRow, hash: string, waits: boolean): Promise<Response> {
    if (earlier.request_hash !== hash) {
      throw new ConflictError("That Idempotency-Key came with another request. Use a new key.");
    }

    const current = waits ? await control.settled(earlier, closing) : control.find(earlier.id);
    const body = unlessTakenOver(store, req, bodyOfStored(kernel, current));
    return jsonResponse(body, waits && !closing.aborted ? 200 : 202, { "idempotent-replayed": "true" });
  }

  route(app, {
    method: "post",
    path: "/v1/runs",
    operationId: "createRun",
    summary: "Run a script",
    request: {
      headers: z.object({
        "Idempotency-Key": z.string().optional().describe("A repeat gets the first request's run."),
      }),
      query: scriptQuery,
      body: {
        required: true,
        content: {
          "application/json": { schema: submission },
          "text/x-python": bareScript,
          "text/javascript": bareScript,
          "text/typescript": bareScript,
        },
      },
    },
    responses: runResponses,
  }, async ({ req, var: { client } }) => {
    const submitted = await readSubmission(req.raw);
    const { tools, toolsets, wait, files, workspace, webhook_url: webhookUrl, ...script } = submitted;

    const enabled = toolsets ? narrowToolsets(toolsets, client.enabled, registry) : client.enabled;
    const idempotency = idempotencyOf(req.header("idempotency-key"), submitted);

    if (tools?.length) await checkCallerTools(tools, enabled, registry);
    await runner.prepare({ ...client, enabled }, closing);
    try {
      if (webhookUrl !== undefined) await webhooks.checkUrl(webhookUrl, closing);
      const start = (principal: Principal) =>
        runner.start(script, { principal, idempotency, webhookUrl, callerTools: tools });
      const started = await workspaces.start({ ...client, enabled }, { files, workspace, idempotency }, start);
      return respond(req, started, wait);
    } catch (error) {
      // The store rejects a duplicate key, whichever process saw it first.
      const earlier = idempotency && journal.index.findByKey(client.owner, idempotency.key);
      if (!earlier) throw error;
      return replayResponse(req, earlier, idempotency.hash, wait);
    }
  });

  route(app, {
    method: "get",
    path: "/v1/runs",
    operationId: "listRuns",
    summary: "List this token's runs, newest first",
    request: { query: pageQuery },
    responses: { 200: json(runPage, "A page of runs.") },
  }, ({ req, var: { client } }) => {
    return jsonResponse(
      viewer.page(parseArguments({ name: "the query", input: pageQuery }, nestMetadata(req.query())), client.owner),
    );
  });

  route(app, {
    method: "get",
    path: "/v1/runs/{id}",
    operationId: "getRun",
    summary: "Get a run, with its script and its calls",
    request: { params: idParameter, query: detailQuery },
    responses: { 200: json(runDetail, "The run.") },
  }, async (context) => {
    const { wait } = parseArguments({ name: "the query", input: detailQuery }, context.req.query());
    const found = runOf(context);
    const run = wait ? await control.settled(found, closing) : found;
    const detail = viewer.detail(run);

    // The caller acts on these, so they are not masked.
    if (detail.tool_calls) detail.tool_calls = journal.waits.toolCallsOf(run.number);
    return jsonResponse(unlessTakenOver(store, context.req, detail));
  });

  route(app, {
    method: "delete",
    path: "/v1/runs/{id}",
    operationId: "deleteRun",
    summary: "Remove a run that has ended",
    request: { params: idParameter },
    responses: { 200: json(z.object({ run_id: z.string(), deleted: z.literal(true) }), "The run is gone.") },
  }, async ({ req, var: { client } }) => {
    const run_id = req.param("id")!;

    await control.delete(run_id, client.owner);
    return jsonResponse({ run_id, deleted: true });
  });

  route(app, {
    method: "get",
    path: "/v1/runs/{id}/events",
    operationId: "followRun",
    summary: "Follow a run: output, call, result, approval, tool_call, tool_call_cancelled and end events",
    request: { params: idParameter, headers: z.object({ "Last-Event-ID": position.optional() }) },
    responses: {
      200: { description: "Server-sent events.", content: { "text/event-stream": { schema: z.string() } } },
    },
  }, (context) => {
    const followed = runOf(context);
    const after = context.req.header("last-event-id") || "0";
    if (!position.safeParse(after).success) {
      throw new ToolError("invalid_arguments", "Last-Event-ID: Send the id of an event of this run.");
    }

    return eventStream((signal) => viewer.events(followed, Number(after), signal), { closing, closed });
  });

  route(app, {
    method: "post",
    path: "/v1/runs/{id}/cancel",
    operationId: "cancelRun",
    summary: "Interrupt a run. One that has ended is left as it is",
    request: { params: idParameter },
    responses: runResponses,
  }, async (context) => {
    const cancelled = await control.cancel(runOf(context), closing);
    return jsonResponse(viewer.result(cancelled), isFinal(cancelled.status) ? 200 : 202);
  });

  route(app, {
    method: "post",
    path: "/v1/runs/{id}/resume",
    operationId: "resumeRun",
    summary: "Take up an interrupted run",
    request: { params: idParameter, body: { content: { "application/json": { schema: resumeBody } } } },
    responses: runResponses,
  }, async (context) => {
    const { retry, wait } = parseArguments({ name: "a resume", input: resumeBody }, await readJson(context.req.raw));
    const stopped = runOf(context);
    checkNotUnrepeatable(stopped);

    // Only an answer can resume such a run. Leave it waiting, so that its prompt keeps its id.
    const needsClient = journal.waits.promptsOf(stopped.number).some((question) => !gate.hasCallbackFor(question));
    if (stopped.status === "awaiting_tool_results" || (stopped.status === "awaiting_approval" && needsClient)) {
      return jsonResponse(unlessTakenOver(store, context.req, bodyOfStored(kernel, stopped)));
    }

    await control.prepareToResume(stopped, closing);
    kernel.sandboxes.checkRoom(stopped.language, { owner: stopped.owner });
    return await respond(context.req, await control.resume(stopped, { principal: context.var.client, retry }), wait);
  });
}

type Follow = (signal: AbortSignal) => AsyncGenerator<RunEvent[]>;

/** A stream of server-sent events, which are produced only as fast as the client reads them. */
function eventStream(follow: Follow, { closing, closed }: Pick<RouteDeps, "closing" | "closed">): Response {
  const encoder = new TextEncoder();
  const disconnected = new AbortController();
  const events = follow(AbortSignal.any([disconnected.signal, closing]));

  const body = new ReadableStream<Uint8Array>({
    // Flushes the headers before the first event.
    start: (controller) => controller.enqueue(encoder.encode(": open\n\n")),

    async pull(controller) {
      const text = await nextText(events, () => disconnected.signal.aborted || closed.aborted);
      if (disconnected.signal.aborted) return;

      if (text === undefined) controller.close();
      else controller.enqueue(encoder.encode(text));
    },

    cancel: () => disconnected.abort(),
  });
  return new Response(body, { headers: { "content-type": "text/event-stream", "cache-control": "no-store" } });
}

async function nextText(events: ReturnType<Follow>, isOver: () => boolean): Promise<string | undefined> {
  for (const since = Date.now(); Date.now() - since < KEEP_ALIVE_MS;) {
    if (isOver()) return undefined;

    const { value, done } = await events.next();
    if (done) return undefined;
    if (value.length > 0) return value.map(formatEvent).join("");
  }
  return ": keep-alive\n\n";
}

function formatEvent({ id, event, data }: RunEvent): string {
  return `id: ${id}\nevent: ${event}\ndata: ${stringifyJson(data)}\n\n`;
}
