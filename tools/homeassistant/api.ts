import { z } from "zod";
import { HostedService, ServiceError } from "../../backends/http/hosted_service.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { stringifyJson } from "../../runtime/lib/json.ts";
import { CommandSocket } from "./command_socket.ts";

const state = z.object({
  entity_id: z.string(),
  state: z.string(),
  attributes: z.record(z.string(), z.unknown()).default({}),
  last_changed: z.string().nullable().default(null),
  last_updated: z.string().nullable().default(null),
});
const states = z.array(state);

const services = z.array(z.object({
  domain: z.string(),
  services: z.record(
    z.string(),
    z.object({ description: z.string().nullish(), fields: z.record(z.string(), z.unknown()).nullish() }),
  ),
}));

const callResult = z.union([
  states.transform((changed_states) => ({ changed_states, service_response: undefined })),
  z.object({ changed_states: states, service_response: z.unknown() }),
]);

export type State = z.output<typeof state>;

export interface ServiceCall {
  domain: string;
  service: string;
  data: Record<string, unknown>;
}

interface Connection {
  url: string;
  token: string;
  signal: AbortSignal;
}

/** A client of Home Assistant's API. Each tool call makes its own. */
export class HomeAssistant {
  readonly #connection: Connection;
  readonly #service: HostedService;

  constructor({ url, token, signal }: Connection) {
    this.#connection = { url: url.replace(/(\/api)?\/*$/, ""), token, signal };
    this.#service = new HostedService({
      title: "Home Assistant",
      baseUrl: this.#connection.url,
      keyAdvice: "Check HASS_TOKEN, and what its user may do.",
      headers: { authorization: `Bearer ${token}` },
    });
  }

  states(): Promise<State[]> {
    return this.#get("/api/states", states);
  }

  async state(id: string): Promise<State> {
    try {
      return await this.#get(`/api/states/${encodeURIComponent(id)}`, state);
    } catch (error) {
      if (!(error instanceof ServiceError && error.status === 404)) throw error;
      throw new ToolError("not_found", `Home Assistant has no entity ${id}. Call ha_list_entities for the ids.`);
    }
  }

  services(): Promise<z.output<typeof services>> {
    return this.#get("/api/services", services);
  }

  call({ domain, service, data }: ServiceCall, { wantsResponse = false } = {}): Promise<z.output<typeof callResult>> {
    return this.#service.json({
      path: `/api/services/${encodeURIComponent(domain)}/${encodeURIComponent(service)}`,
      query: { return_response: wantsResponse ? "" : undefined },
      headers: { "content-type": "application/json" },
      body: stringifyJson(data),
      writes: true,
      signal: this.#connection.signal,
    }, callResult);
  }

  /** Returns `undefined` if the address serves no WebSocket, as happens behind some proxies. */
  openSocket(): Promise<CommandSocket | undefined> {
    return CommandSocket.open(this.#service, this.#connection);
  }

  #get<Schema extends z.ZodType>(path: string, schema: Schema): Promise<z.output<Schema>> {
    return this.#service.json({ path, signal: this.#connection.signal }, schema);
  }
}
