import { z } from "zod";
import { type Delivery, DELIVERY_STATUSES, EVENT_TYPES } from "../../runtime/apps/webhooks/deliveries.ts";
import type { WebhookSender } from "../../runtime/apps/webhooks/sender.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { ConflictError } from "../../runtime/runs/run_control.ts";
import { parseArguments } from "../../runtime/tool/arguments.ts";
import { jsonResponse } from "../error_response.ts";
import { type App, idParameter, json, route, type RouteDeps } from "./route.ts";

const time = z.iso.datetime();

const deliveryView = z.object({
  id: z.string().describe("The webhook-id of each attempt."),
  run_id: z.string(),
  type: z.enum(EVENT_TYPES),
  url: z.string(),
  status: z.enum(DELIVERY_STATUSES),
  attempts: z.int(),
  created_at: time,
  last_attempt_at: time.nullable(),
  next_attempt_at: time.nullable(),
  response_status: z.int().nullable().describe("The HTTP status that the last attempt got."),
  error: z.string().nullable().describe("Why the last attempt failed."),
}).meta({ id: "WebhookDelivery" });

const pageQuery = z.strictObject({
  run_id: z.string().optional(),
  status: z.enum(DELIVERY_STATUSES).optional(),
  limit: z.int().min(1).max(1000).default(50),
  cursor: z.string().regex(/^\d{1,15}$/, "Expected a value that the server gave out").optional()
    .describe("The next_cursor of the page before."),
});

export function addWebhookRoutes(app: App, { kernel: { store, secrets }, webhooks }: RouteDeps): void {
  const { deliveries } = webhooks;

  route(app, {
    method: "get",
    path: "/v1/webhooks/secret",
    operationId: "getWebhookSecret",
    summary: "Get the secret that signs this token's webhooks",
    responses: { 200: json(z.object({ secret: z.string() }), "The secret, as Standard Webhooks' libraries take it.") },
  }, async ({ var: { client } }) => {
    const [secret] = await webhooks.secrets.of(client.owner);
    return jsonResponse({ secret }, 200, { "cache-control": "no-store" });
  });

  route(app, {
    method: "get",
    path: "/v1/webhooks/deliveries",
    operationId: "listWebhookDeliveries",
    summary: "List this token's webhook deliveries, newest first",
    request: { query: pageQuery },
    responses: {
      200: json(z.object({ deliveries: z.array(deliveryView), next_cursor: z.string().nullable() }), "A page of them."),
    },
  }, ({ req, var: { client } }) => {
    const { cursor, limit, ...filters } = parseArguments({ name: "the query", input: pageQuery }, req.query());
    const before = cursor === undefined ? undefined : Number(cursor);
    const rows = deliveries.list(client.owner, { ...filters, before, limit: limit + 1 });

    const next_cursor = rows.length > limit ? String(rows[limit - 1]!.number) : null;
    return jsonResponse({ deliveries: secrets.mask(rows.slice(0, limit).map(viewOf)), next_cursor });
  });

  route(app, {
    method: "post",
    path: "/v1/webhooks/deliveries/{id}/retry",
    operationId: "retryWebhookDelivery",
    summary: "Send a delivery again",
    request: { params: idParameter },
    responses: { 202: json(deliveryView, "It is pending again.") },
  }, async ({ req, var: { client } }) => {
    const requeued = await store.write(() => requeue(webhooks, client.owner, req.param("id")!));

    webhooks.wake();
    return jsonResponse(secrets.mask(viewOf(requeued)), 202);
  });
}

function requeue({ deliveries }: WebhookSender, owner: string, id: string): Delivery {
  if (!deliveries.find(owner, id)) {
    const problem = `No delivery has the id ${JSON.stringify(id.slice(0, 100))}.`;
    throw new ToolError("not_found", `${problem} List the deliveries to see their ids.`);
  }
  if (!deliveries.requeue(id)) throw new ConflictError("The delivery is still pending. See its next_attempt_at.");
  return deliveries.find(owner, id)!;
}

function viewOf(delivery: Delivery): z.output<typeof deliveryView> {
  const { id, run_id, type, url, status, attempts, created_at, attempted_at, due_at, response_status, error } =
    delivery;
  const isoTime = (milliseconds: number) => new Date(milliseconds).toISOString();

  return {
    id,
    run_id,
    type,
    url,
    status,
    attempts,
    created_at: isoTime(created_at),
    last_attempt_at: attempted_at === null ? null : isoTime(attempted_at),
    next_attempt_at: status === "pending" ? isoTime(due_at) : null,
    response_status,
    error,
  };
}
