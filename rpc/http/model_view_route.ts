import { z } from "zod";
import { RUN_TOOL } from "../../runtime/apps/agent/model_view.ts";
import { display } from "../../runtime/runs/displays/display.ts";
import { jsonResponse } from "../error_response.ts";
import { type App, idParameter, json, route, type RouteDeps } from "./route.ts";

const modelView = z.object({
  content: z.string().describe("The result as JSON, without base64, and cut to agent.max_result_bytes."),
  failed: z.boolean(),
  images: z.array(display).describe("The displays that a model can be sent as images."),
});

export function addModelViewRoute(app: App, { kernel: { control, viewer }, agent }: RouteDeps): void {
  route(app, {
    method: "get",
    path: "/v1/runs/{id}/model_view",
    operationId: "getRunForModel",
    summary: "Get a run's result as a model should be shown it",
    request: { params: idParameter },
    responses: { 200: json(modelView, "The text and the images of the tool's result.") },
  }, async ({ req, var: { client } }) => {
    const result = viewer.result(control.find(req.param("id")!, client.owner));
    const { content, failed, images } = await agent.shown(RUN_TOOL, () => Promise.resolve(result));

    return jsonResponse({ content, failed, images });
  });
}
