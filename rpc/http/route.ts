import type { OpenAPIHono, RouteConfig } from "@hono/zod-openapi";
import type { Context } from "hono";
import { z } from "zod";
import type { Agent } from "../../runtime/apps/agent/agent.ts";
import type { WebhookSender } from "../../runtime/apps/webhooks/sender.ts";
import type { Kernel } from "../../runtime/kernel.ts";
import type { Notify } from "../../runtime/lib/notice.ts";
import type { Client } from "./access.ts";
import type { Workspaces } from "./workspaces/mod.ts";
import type { WorkspaceMachines } from "./workspaces/workspace_folders.ts";

export type Env = { Variables: { client: Client } };
export type App = OpenAPIHono<Env>;

export interface RouteDeps {
  kernel: Kernel;
  agent: Agent;
  notify: Notify;
  webhooks: WebhookSender;
  workspaces: Workspaces;
  machines: WorkspaceMachines;
  /** Aborts when handlers should stop waiting. They can still send what has already happened. */
  closing: AbortSignal;
  /** Aborts when the store may no longer be read. */
  closed: AbortSignal;
}

const errorBody = z.object({ error: z.object({ code: z.string(), message: z.string() }) }).meta({ id: "Error" });

export const idParameter = z.object({ id: z.string() });

export function json(schema: z.ZodType, description: string) {
  return { description, content: { "application/json": { schema } } };
}

/**
 * Adds a route and its entry in the OpenAPI document. The handler validates what it is sent, with the schemas named
 * here: the library's own validation would round big integers, and word its errors unlike a tool's. A `{path}` at the
 * end matches any number of segments.
 */
export function route(
  app: App,
  config: RouteConfig,
  handler: (context: Context<Env>) => Response | Promise<Response>,
): void {
  const responses = { ...config.responses, default: json(errorBody, "The request was refused. The message says why.") };

  app.openAPIRegistry.registerPath({ security: [{ token: [] }], ...config, responses });
  app.on(config.method, config.path.replace(/\{path\}$/, "*").replace(/\{(\w+)\}/g, ":$1"), handler);
}
