import { isFinal } from "../../runtime/journal/run_index.ts";
import { hasSideEffects } from "../../runtime/tool/tool.ts";
import type { App, RouteDeps } from "./route.ts";

/** Applies a token's limits to the ways of starting work other than `POST /v1/runs`. Add it before the routes. */
export function addLimitChecks(app: App, { kernel: { control }, workspaces: { quota } }: RouteDeps): void {
  app.use("/v1/runs/:id/resume", async ({ req, var: { client } }, next) => {
    // A run that waits has been counted all along.
    if (req.method === "POST" && isFinal(control.find(req.param("id"), client.owner).status)) {
      await quota.check(client);
      client.admitRun?.();
    }
    await next();
  });

  app.use("/v1/tools/:name", async ({ req, var: { client } }, next) => {
    const tool = req.method === "POST" ? client.enabled.tools.get(req.param("name")) : undefined;

    if (tool && (tool.name === "execute_code" || hasSideEffects(tool.effects))) await quota.check(client);
    await next();
  });
}
