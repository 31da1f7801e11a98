/** Only the client that attached to a run last is given its tool calls, so that two clients never make the same one. */

import type { HonoRequest } from "hono";
import { z } from "zod";
import type { Store } from "../../runtime/journal/store/store.ts";
import { parseArguments } from "../../runtime/tool/arguments.ts";
import { HttpError, jsonResponse } from "../error_response.ts";
import { readJson } from "./read_body.ts";
import { type App, idParameter, json, route, type RouteDeps } from "./route.ts";

const attachBody = z.strictObject({
  client_id: z.string().regex(/^[\w-]{1,100}$/, 'Use 1 to 100 letters, digits, "_" or "-"')
    .describe("What you send as Talaria-Client-Id in your requests about this run."),
});

const attached = z.object({
  run_id: z.string(),
  previous_client_id: z.string().nullable().describe("The client that attached before, if any did."),
});

export function addAttachRoute(app: App, { kernel: { control, store } }: RouteDeps): void {
  route(app, {
    method: "post",
    path: "/v1/runs/{id}/attach",
    operationId: "attachToRun",
    summary: "Take a run's tool calls over from any other client",
    request: { params: idParameter, body: { required: true, content: { "application/json": { schema: attachBody } } } },
    responses: { 200: json(attached, "No other Talaria-Client-Id is given the run's calls from now on.") },
  }, async ({ req, var: { client } }) => {
    const { client_id } = parseArguments({ name: "an attachment", input: attachBody }, await readJson(req.raw));
    const { id } = control.find(req.param("id")!, client.owner);

    const previous_client_id = await store.write(() => {
      const previous = attachedClient(store, id);
      store.sql("UPDATE runs SET client_id = ? WHERE id = ?").run(client_id, id);
      return previous;
    });
    return jsonResponse({ run_id: id, previous_client_id });
  });
}

/**
 * Returns the body of a response, unless it would give tool calls to a client that has been replaced. The calls are
 * stored by now, so a client that attaches after this check finds them, and knows that they may have begun.
 */
export function unlessTakenOver<Body extends { run_id: string; tool_calls?: readonly unknown[] }>(
  store: Store,
  request: HonoRequest,
  body: Body,
): Body {
  const sender = body.tool_calls?.length ? request.header("talaria-client-id") : undefined;
  if (sender === undefined || (attachedClient(store, body.run_id) ?? sender) === sender) return body;

  throw new HttpError(412, "taken_over", "Another client has attached to the run, and now makes its tool calls.");
}

function attachedClient(store: Store, runId: string): string | null {
  return store.sql("SELECT client_id FROM runs WHERE id = ?").get(runId)?.client_id as string | undefined ?? null;
}
