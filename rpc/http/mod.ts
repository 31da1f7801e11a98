import { OpenAPIHono } from "@hono/zod-openapi";
import { z } from "zod";
import manifest from "../../deno.json" with { type: "json" };
import type { Agent } from "../../runtime/apps/agent/agent.ts";
import type { Batches } from "../../runtime/apps/batch/batches.ts";
import type { WebhookSender } from "../../runtime/apps/webhooks/sender.ts";
import type { Kernel } from "../../runtime/kernel.ts";
import { messageOf, ToolError } from "../../runtime/lib/errors.ts";
import type { Notify } from "../../runtime/lib/notice.ts";
import { consoleApp } from "../console/mod.ts";
import { errorResponse, HttpError, jsonResponse } from "../error_response.ts";
import { Access, type AccessDeps } from "./access.ts";
import { addApprovalRoutes } from "./approval_routes.ts";
import { addAttachRoute } from "./attach_route.ts";
import { addBatchRoutes } from "./batch_routes.ts";
import { addCallerToolRoutes } from "./caller_tool_routes.ts";
import { addChangeRoutes } from "./change_routes.ts";
import { addEpisodeRoutes } from "./episode_routes.ts";
import { EpisodeTable } from "./episode_table.ts";
import { addLimitChecks } from "./limit_checks.ts";
import { addMcpRoute } from "./mcp_route.ts";
import { addMetrics } from "./metrics.ts";
import { addModelViewRoute } from "./model_view_route.ts";
import { type App, type Env, json, route } from "./route.ts";
import { addRunRoutes } from "./run_routes.ts";
import { addTokenRoute } from "./token_route.ts";
import { addToolRoutes } from "./tool_routes.ts";
import { addWebhookRoutes } from "./webhook_routes.ts";
import { addWorkspaceRoutes } from "./workspace_routes.ts";
import { Workspaces } from "./workspaces/mod.ts";

const NEEDS_TOKEN = /^\/(v1|metrics|mcp)(\/|$)/;
const ANSWERS = /^\/v1\/(?:runs\/([^/]+)\/(?:tool_results|attach)|approvals\/([^/]+))$/;

export interface ApiDeps extends Omit<AccessDeps, "store"> {
  kernel: Kernel;
  agent: Agent;
  webhooks: WebhookSender;
  batches(): Promise<Batches>;
}

/** The public HTTP API. */
export class Api implements Disposable, AsyncDisposable {
  readonly #app: App = new OpenAPIHono<Env>();
  readonly #kernel: Kernel;
  readonly #workspaces: Workspaces;
  readonly #episodes: EpisodeTable;
  readonly #closing = new AbortController();
  readonly #closed = new AbortController();
  #isDraining = false;

  private constructor(access: Access, { config, home, machines, kernel, agent, notify, webhooks, batches }: ApiDeps) {
    const app = this.#app;
    const [closing, closed] = [this.#closing.signal, this.#closed.signal];
    const ttlSeconds = config.workspace_ttl_seconds;
    const workspaces = this.#workspaces = new Workspaces({ kernel, home, machines, ttlSeconds, notify, closed });
    const deps = { kernel, agent, notify, webhooks, workspaces, machines, closing, closed };
    const idleSeconds = config.episode_idle_seconds;
    this.#episodes = new EpisodeTable({ batches, quota: workspaces.quota, idleSeconds, notify });
    this.#kernel = kernel;

    app.use(async (context, next) => {
      if (NEEDS_TOKEN.test(context.req.path)) {
        context.set("client", access.authenticate(context.req.header("authorization")));
      }
      const { method, path } = context.req;
      if (this.#isDraining && method === "POST" && this.#isNewWork(path)) this.#checkAccepting();
      if (path.startsWith("/v1/")) checkQuery(context.req.url);
      await next();
    });

    if (kernel.tracer) {
      app.use(({ req }, next) =>
        kernel.tracer!.joining({ traceparent: req.header("traceparent"), tracestate: req.header("tracestate") }, next)
      );
    }

    addMetrics(app, deps);
    addLimitChecks(app, deps);
    addRunRoutes(app, deps);
    addWorkspaceRoutes(app, deps);
    addChangeRoutes(app, deps);
    addModelViewRoute(app, deps);
    addApprovalRoutes(app, deps);
    addCallerToolRoutes(app, deps);
    addAttachRoute(app, deps);
    addToolRoutes(app, deps);
    addWebhookRoutes(app, deps);
    addEpisodeRoutes(app, deps, this.#episodes);
    addBatchRoutes(app, deps);
    addTokenRoute(app);
    addMcpRoute(app, deps, () => this.#checkAccepting());
    this.#addPublicRoutes();

    app.notFound(({ req }) => errorResponse(noRoute(app, req.method, req.path)));
    app.onError((error) => this.#toErrorResponse(error, notify));
  }

  /** Throws a `ConfigError` if a token's settings are wrong. */
  static async create(deps: ApiDeps): Promise<Api> {
    return new Api(await Access.create({ ...deps, store: deps.kernel.store }), deps);
  }

  fetch = async (request: Request): Promise<Response> => await this.#app.fetch(request);

  /** Rejects new work, and waits up to `seconds` for active runs. Any that are still running are then interrupted. */
  async drain(seconds: number): Promise<void> {
    const { active } = this.#kernel.runner;
    this.#isDraining = true;

    const timeout = setTimeout(() => active.stopAll(), seconds * 1000);
    await active.idle();
    clearTimeout(timeout);
    this.#closing.abort();
    await this.#episodes[Symbol.asyncDispose]();
  }

  /** Ends every event stream, and every wait for another process. */
  [Symbol.dispose](): void {
    this.#isDraining = true;
    this.#closing.abort();
    this.#closed.abort();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this[Symbol.dispose]();
    await this.#episodes[Symbol.asyncDispose]();
    await this.#workspaces[Symbol.asyncDispose]();
  }

  /** An answer is not new work if its run must end in this process. Any other run can take it from the next server. */
  #isNewWork(path: string): boolean {
    if (path.endsWith("/cancel") || path === "/mcp") return false;

    const { runner, journal } = this.#kernel;
    const [, runId, promptId] = ANSWERS.exec(path) ?? [];
    const id = promptId ? journal.waits.findPrompt(promptId)?.run_id : runId;
    const held = id === undefined ? undefined : runner.held.get(id);
    return !held || held.waits.progress?.isRestorable === true;
  }

  #checkAccepting(): void {
    if (!this.#isDraining) return;
    throw new HttpError(503, "unavailable", "The server is stopping. Try again once it is back.", {
      "retry-after": "5",
    });
  }

  #addPublicRoutes(): void {
    const app = this.#app;

    route(app, {
      method: "get",
      path: "/healthz",
      operationId: "checkHealth",
      summary: "Whether the server takes work. 503 while it stops",
      security: [],
      responses: { 200: json(z.object({ status: z.literal("ok") }), "It does.") },
    }, () => {
      this.#checkAccepting();
      return jsonResponse({ status: "ok" });
    });

    app.openAPIRegistry.registerComponent("securitySchemes", "token", { type: "http", scheme: "bearer" });
    app.doc31("/openapi.json", { openapi: "3.1.0", info: { title: "Talaria", version: manifest.version } });
    app.route("/", consoleApp());
  }

  #toErrorResponse(error: Error, notify: Notify): Response {
    if (error instanceof HttpError) return errorResponse(error);

    const { secrets } = this.#kernel;
    if (error instanceof ToolError) {
      return errorResponse(Object.assign(error, { message: secrets.mask(error.message) }));
    }

    notify({ level: "warning", message: `A request failed: ${secrets.mask(error.stack ?? messageOf(error))}` });
    return errorResponse(new HttpError(500, "internal", "Something went wrong in the server. Its log says what."));
  }
}

/** The routes read one value of each parameter, and would ignore another. */
function checkQuery(url: string): void {
  if (!url.includes("&")) return;

  const seen = new Map<string, string>();
  for (const [name, value] of new URL(url).searchParams) {
    if (seen.getOrInsert(name, value) === value) continue;
    throw new ToolError("invalid_arguments", `The query gives ${name.slice(0, 200)} two values. Give it once.`);
  }
}

/** The error for a request that matches no route. It suggests the method or path that may have been meant. */
function noRoute(app: App, method: string, path: string): HttpError {
  const problem = `There is no ${method} ${path}.`;

  const allowed = methodsAt(app, path);
  if (allowed.length > 0 && !allowed.includes(method)) {
    const message = `${problem} It takes ${allowed.join(" or ")}. See /openapi.json.`;
    return new HttpError(405, "method_not_allowed", message, { allow: allowed.join(", ") });
  }

  const bare = path.replace(/^(\/api)?(\/v\d)?/, "").replace(/\/$/, "");
  const suggestion = [`/v1${bare}`, bare].find((other) => other !== path && methodsAt(app, other).includes(method));
  return new HttpError(
    404,
    "not_found",
    `${problem} ${suggestion ? `Did you mean ${suggestion}?` : "See /openapi.json."}`,
  );
}

function methodsAt({ routes }: App, path: string): string[] {
  const patternOf = (route: string) => new RegExp(`^${route.replace(/:\w+/g, "[^/]+").replace(/\*$/, ".+")}$`);
  const matching = routes.filter((route) => patternOf(route.path).test(path));
  return [...new Set(matching.map(({ method }) => method))].filter((method) => method !== "ALL");
}
