import { z } from "zod";
import { runDiff, runUndo } from "../../runtime/runs/file_changes.ts";
import { parseArguments } from "../../runtime/tool/arguments.ts";
import { jsonResponse } from "../error_response.ts";
import { readJson } from "./read_body.ts";
import { type App, idParameter, json, route, type RouteDeps } from "./route.ts";

const undoBody = z.strictObject({
  force: z.boolean().default(false).describe("Overwrite files that have changed since the run."),
});

export function addChangeRoutes(app: App, { kernel: { control, changes, secrets }, workspaces }: RouteDeps): void {
  route(
    app,
    {
      method: "get",
      path: "/v1/runs/{id}/diff",
      operationId: "diffRun",
      summary: "Show what a run did to files",
      request: { params: idParameter },
      responses: { 200: json(runDiff, "The changes.") },
    },
    async ({ req, var: { client } }) => jsonResponse(await changes.diff(control.find(req.param("id")!, client.owner))),
  );

  route(app, {
    method: "post",
    path: "/v1/runs/{id}/undo",
    operationId: "undoRun",
    summary: "Put back the files that a run changed. 409 if one has changed since",
    request: { params: idParameter, body: { content: { "application/json": { schema: undoBody } } } },
    responses: { 200: json(runUndo, "What was restored, and what could not be.") },
  }, async ({ req, var: { client } }) => {
    const body = await readJson(req.raw) ?? {};
    const { force } = parseArguments({ name: "an undo", input: undoBody }, { ...req.query(), ...body });
    const run = control.find(req.param("id")!, client.owner);

    const undo = () => changes.undo(run, { force, enabled: client.enabled });
    return jsonResponse(secrets.mask(await (run.workspace ? workspaces.change(client, run.workspace, undo) : undo())));
  });
}
