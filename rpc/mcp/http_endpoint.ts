import {
  createMcpHandler,
  isInitializeRequest,
  isLegacyRequest,
  type McpHttpHandler,
  WebStandardStreamableHTTPServerTransport as SessionTransport,
} from "@modelcontextprotocol/server";
import type { Agent } from "../../runtime/apps/agent/agent.ts";
import type { Kernel } from "../../runtime/kernel.ts";
import type { Principal } from "../../runtime/tool/scope.ts";
import { McpService } from "./mcp_service.ts";

/** Few clients end their sessions. Past this count, the least recently used is closed and must initialize again. */
const MAX_SESSIONS = 256;

/**
 * `/mcp` for one API token. Clients of the older protocol get sessions, which they need in order to receive prompts and
 * to cancel calls. The newer protocol needs none.
 */
export class McpEndpoint implements AsyncDisposable {
  readonly #service: McpService;
  readonly #modern: McpHttpHandler;
  /** The most recently used come last. */
  readonly #sessions = new Map<string, SessionTransport>();

  constructor(kernel: Kernel, agent: Agent, principal: Principal) {
    this.#service = new McpService(kernel, agent, principal);
    this.#modern = createMcpHandler(this.#service.newServer);
  }

  /** `parsedBody` is given only for a POST. */
  async fetch(request: Request, parsedBody: unknown): Promise<Response> {
    const id = request.headers.get("mcp-session-id");
    if (id !== null) return this.#touch(id)?.handleRequest(request, { parsedBody }) ?? noSuchSession();

    const isInitialize = isInitializeRequest(parsedBody) && await isLegacyRequest(request, parsedBody);
    return isInitialize
      ? (await this.#newSession()).handleRequest(request, { parsedBody })
      : this.#modern.fetch(request, { parsedBody });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#service[Symbol.dispose]();
    await Promise.allSettled([this.#modern.close(), ...this.#sessions.values().map((session) => session.close())]);
  }

  #touch(id: string): SessionTransport | undefined {
    const session = this.#sessions.get(id);
    if (session && this.#sessions.delete(id)) this.#sessions.set(id, session);
    return session;
  }

  async #newSession(): Promise<SessionTransport> {
    const id = crypto.randomUUID();
    const session = new SessionTransport({
      sessionIdGenerator: () => id,
      onsessioninitialized: () => void this.#sessions.set(id, session),
    });
    session.onclose = () => this.#sessions.delete(id);

    if (this.#sessions.size >= MAX_SESSIONS) await this.#sessions.values().next().value?.close();
    await this.#service.newServer({ era: "legacy" }).connect(session);
    return session;
  }
}

function noSuchSession(): Response {
  const error = { code: -32001, message: "No session has that id. Send initialize again." };
  return Response.json({ jsonrpc: "2.0", id: null, error }, { status: 404 });
}
