import { Client, ProtocolError, type RequestOptions, type Tool as McpTool } from "@modelcontextprotocol/client";
import { z } from "zod";
import { settlesWithin, untilAborted } from "../../runtime/lib/async.ts";
import { reasonOf } from "./mcp_failure.ts";
import { type OpenTransport, openTransport, type TransportDeps } from "./open_transport.ts";

const GOODBYE_MS = 1000;

export interface ConnectionDeps extends TransportDeps {
  version: string;
  /** Told the server's tools whenever they have changed. */
  onTools(tools: McpTool[], client: Client): void;
}

/** One life of a server: from its start, or our first request, until either side goes. */
export class McpConnection implements AsyncDisposable {
  readonly client: Client;
  isOpen = true;

  readonly #deps: ConnectionDeps;
  readonly #opened: OpenTransport;
  #listings = 0;

  private constructor(deps: ConnectionDeps, mode: "legacy" | "auto") {
    this.#deps = deps;
    this.#opened = openTransport(deps);

    // A list that cannot be had just now leaves the old one standing.
    const onChanged = () => void this.#listTools().catch(() => {});
    this.client = new Client({ name: "talaria", version: deps.version }, {
      versionNegotiation: { mode },
      listMaxPages: MAX_PAGES,
      listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged } },
    });
    this.client.onclose = () => this.isOpen = false;
  }

  /**
   * Resolves once `onTools` has been told. The older handshake comes first: most servers speak it, and asking a server
   * on stdio for the newer one can end it.
   */
  static async open(deps: ConnectionDeps, signal: AbortSignal): Promise<McpConnection> {
    try {
      return await new McpConnection(deps, "legacy").#start(signal);
    } catch (error) {
      const wantsNewer = error instanceof Error &&
        (error.cause instanceof ProtocolError || /protocol.version/i.test(error.message));
      if (!wantsNewer) throw error;
      return await new McpConnection(deps, "auto").#start(signal);
    }
  }

  lastWords(): string {
    const said = this.#opened.lastWords();
    return said && ` Its last words were:\n${said}`;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const { transport } = this.#opened;
    this.isOpen = false;

    if ("terminateSession" in transport && typeof transport.terminateSession === "function") {
      await settlesWithin(transport.terminateSession(), GOODBYE_MS);
    }
    await this.client.close().catch(() => {});
  }

  async #start(cancelled: AbortSignal): Promise<this> {
    const { connect_timeout: seconds } = this.#deps.config;
    const stop = new AbortController();
    const timer = setTimeout(
      () => stop.abort(new Error(`It did not answer within its connect_timeout of ${seconds} s`)),
      seconds * 1000,
    );
    const signal = AbortSignal.any([cancelled, stop.signal]);

    try {
      // Our own timer comes first, with a message that names the setting.
      const connecting = this.client.connect(this.#opened.transport, { timeout: 2 * seconds * 1000 });
      await untilAborted(connecting.then(() => this.#listTools()), signal);
      return this;
    } catch (cause) {
      this.#opened.kill();
      await this.#opened.transport.close().catch(() => {});
      throw new Error(reasonOf(cause) + this.lastWords(), { cause });
    } finally {
      clearTimeout(timer);
    }
  }

  /** Of listings that overlap, the one that began last counts. */
  async #listTools(): Promise<void> {
    const listing = ++this.#listings;
    const { client } = this;
    const tools = await listTools(client, { timeout: this.#deps.config.connect_timeout * 1000 });

    if (this.isOpen && (listing === this.#listings || listing === 1)) this.#deps.onTools(tools, client);
  }
}

/** A server that pages for ever would otherwise fill the host. */
export const MAX_PAGES = 1000;

const text = z.string().optional().catch(undefined);

/** What a tool gets wrong is left out. The SDK would refuse the whole list for it. */
const listedTool = z.object({
  name: z.string(),
  title: text,
  description: text,
  inputSchema: z.looseObject({}).catch({}).transform((schema) => ({ ...schema, type: "object" as const })),
  outputSchema: z.looseObject({}).optional().catch(undefined),
  annotations: z.object({ readOnlyHint: z.boolean() }).optional().catch(undefined),
});

const page = z.looseObject({ tools: z.array(listedTool.optional().catch(undefined)), nextCursor: text });

/** Every tool of a server that has a name to be called by. */
export async function listTools(client: Client, options: RequestOptions): Promise<McpTool[]> {
  if (!client.getServerCapabilities()?.tools) return [];

  const pages: (McpTool | undefined)[][] = [];
  let cursor: string | undefined;

  while (pages.length < MAX_PAGES) {
    const request = { method: "tools/list", ...cursor !== undefined && { params: { cursor } } };
    const { tools, nextCursor }: z.output<typeof page> = await client.request(request, page, options);

    pages.push(tools);
    if (nextCursor === undefined || nextCursor === cursor) return pages.flat().filter((tool) => tool !== undefined);
    cursor = nextCursor;
  }
  throw new Error(`Its list of tools does not end within ${MAX_PAGES} pages`);
}
