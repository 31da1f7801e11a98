import type { Client, RequestOptions } from "@modelcontextprotocol/client";
import { untilAborted } from "../../runtime/lib/async.ts";
import { messageOf, ToolError } from "../../runtime/lib/errors.ts";
import { type ConnectionDeps, McpConnection } from "./mcp_connection.ts";
import { mcpFailure, wasNeverTaken } from "./mcp_failure.ts";

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 30_000;

/** Someone else's MCP server, which is started or connected to again whenever a call finds it gone. */
export class McpServer implements AsyncDisposable {
  readonly #name: string;
  readonly #deps: ConnectionDeps;
  readonly #closing = new AbortController();
  readonly #retired = new Set<McpConnection>();
  #connection?: McpConnection;
  #connecting?: Promise<McpConnection>;
  /** For a while it is the answer to every call, so that a loop in a script does not start a broken server each time. */
  #failure?: { error: ToolError; pauseMs: number; until: number };

  constructor(name: string, deps: ConnectionDeps) {
    this.#name = name;
    this.#deps = deps;
  }

  /** Rejects with the `ToolError` "unavailable". */
  async connect(): Promise<McpConnection> {
    if (this.#connection?.isOpen) return this.#connection;
    if (this.#failure && Date.now() < this.#failure.until) throw this.#failure.error;

    return await (this.#connecting ??= this.#open().finally(() => this.#connecting = undefined));
  }

  /** Makes a request, and rejects with a `ToolError`. One that the server may have taken is never made again. */
  async request<Result>(
    send: (client: Client, options: RequestOptions) => Promise<Result>,
    { signal, writes }: { signal: AbortSignal; writes: boolean },
  ): Promise<Result> {
    const { timeout } = this.#deps.config;
    const options = { signal, timeout: timeout * 1000, resetTimeoutOnProgress: true, onprogress() {} };

    for (let isLastTry = false;; isLastTry = true) {
      const connection = await untilAborted(this.connect(), signal);

      try {
        return await send(connection.client, options);
      } catch (error) {
        signal.throwIfAborted();
        if (isLastTry || !wasNeverTaken(error)) {
          throw mcpFailure(error, { name: this.#name, timeout, writes }, connection.lastWords());
        }

        // Other calls may be on their way to the same refusal, and closing now would turn that into a doubt.
        connection.isOpen = false;
        this.#retired.add(connection);
      }
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#closing.abort(new Error("The runtime was closed"));
    await this.#connecting?.catch(() => {});
    await Promise.all([...this.#retired, this.#connection].map((connection) => connection?.[Symbol.asyncDispose]()));
  }

  async #open(): Promise<McpConnection> {
    for (const connection of this.#retired) {
      if (connection !== this.#connection && this.#retired.delete(connection)) connection[Symbol.asyncDispose]();
    }

    try {
      this.#closing.signal.throwIfAborted();
      this.#connection = await McpConnection.open(this.#deps, this.#closing.signal);
      this.#failure = undefined;
      return this.#connection;
    } catch (cause) {
      const problem = `The MCP server ${this.#name} cannot be used. Check mcp_servers.${this.#name}.`;
      const error = new ToolError("unavailable", `${problem} ${messageOf(cause)}`, { cause });

      const pauseMs = Math.min(this.#failure ? 2 * this.#failure.pauseMs : FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
      this.#failure = { error, pauseMs, until: Date.now() + pauseMs };
      throw error;
    }
  }
}
