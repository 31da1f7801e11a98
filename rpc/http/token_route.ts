import { z } from "zod";
import { listOf } from "../../runtime/tool/scope.ts";
import { jsonResponse } from "../error_response.ts";
import { type App, json, route } from "./route.ts";

const rights = z.object({
  may_approve: z.boolean().describe("Whether it can answer a request for approval."),
  may_change_rules: z.boolean().describe("Whether it can answer always."),
  toolsets: z.array(z.string()).describe("A list that selects its tools."),
});

export function addTokenRoute(app: App): void {
  route(app, {
    method: "get",
    path: "/v1/token",
    operationId: "getToken",
    summary: "Say what this token may do",
    responses: { 200: json(rights, "Its rights.") },
  }, ({ var: { client: { mayApprove, mayChangeRules, enabled } } }) => {
    return jsonResponse({ may_approve: mayApprove, may_change_rules: mayChangeRules, toolsets: listOf(enabled) });
  });
}
