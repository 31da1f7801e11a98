import { z } from "zod";
import { ToolError } from "../../runtime/lib/errors.ts";
import { approvalView } from "../../runtime/runs/run_schemas.ts";
import { parseArguments } from "../../runtime/tool/arguments.ts";
import { type Answer, DECISIONS } from "../../runtime/tool/prompt.ts";
import { jsonResponse } from "../error_response.ts";
import type { Client } from "./access.ts";
import { readJson } from "./read_body.ts";
import { type App, idParameter, json, route, type RouteDeps } from "./route.ts";

const reply = z.strictObject({
  decision: z.enum(DECISIONS).optional()
    .describe("session covers the rest of the run. always is saved to the config. A question takes only deny."),
  answer: z.string().optional().describe("In place of a decision, for an item that has a question."),
});

type Reply = z.output<typeof reply>;

export function addApprovalRoutes(app: App, { kernel: { viewer, control, journal }, closing }: RouteDeps): void {
  route(app, {
    method: "get",
    path: "/v1/approvals",
    operationId: "listApprovals",
    summary: "List the questions that this token's runs are waiting on, oldest first",
    responses: { 200: json(z.object({ approvals: z.array(approvalView) }), "The open questions.") },
  }, ({ var: { client } }) => jsonResponse({ approvals: viewer.approvals(client.owner) }));

  route(app, {
    method: "post",
    path: "/v1/approvals/{id}",
    operationId: "decideApproval",
    summary: "Answer a question. Its run goes on in the background",
    request: { params: idParameter, body: { required: true, content: { "application/json": { schema: reply } } } },
    responses: { 200: json(reply.extend({ id: z.string(), run_id: z.string() }), "The answer is recorded.") },
  }, async ({ req, var: { client } }) => {
    const sent = parseArguments({ name: "an approval", input: reply }, await readJson(req.raw));

    const question = journal.waits.findPrompt(req.param("id")!);
    const run = question && journal.index.find(question.run_id);
    if (journal.index.find(req.param("id")!)?.owner === client.owner) {
      throw new ToolError("not_found", "That is the id of a run. Use the id of an item in its approvals.");
    }
    if (!question || run?.owner !== client.owner) {
      throw new ToolError(
        "not_found",
        "No approval has that id. Its run may have been cancelled: list the approvals again.",
      );
    }

    const answer = question.question === undefined ? parseDecision(sent, client) : parseAnswer(sent);
    await control.prepareToResume(run, closing);
    await control.decide(run, question.id, answer, { principal: client });
    return jsonResponse({ id: question.id, run_id: run.id, ...sent });
  });
}

function parseDecision({ decision, answer }: Reply, client: Client): Answer {
  if (decision === undefined || answer !== undefined) {
    throw new ToolError(
      "invalid_arguments",
      'This is a request for approval. Send {"decision": "once"}, or session, always or deny, and no answer.',
    );
  }

  if (!client.mayApprove) {
    throw new ToolError("denied", "This token may not approve. The operator can answer with `talaria runs resume`.");
  }
  if (decision === "always" && !client.mayChangeRules) {
    throw new ToolError(
      "denied",
      "always changes the rules for every token, which only the main one may. Answer session.",
    );
  }
  return decision;
}

/** An answer to a question grants no permission, so any token may give one. */
function parseAnswer({ decision, answer }: Reply): Answer {
  if (decision === undefined && answer !== undefined) return { text: answer };
  if (decision === "deny" && answer === undefined) return decision;

  throw new ToolError(
    "invalid_arguments",
    'This is a question. Send either {"answer": "…"}, or {"decision": "deny"} to decline it.',
  );
}
