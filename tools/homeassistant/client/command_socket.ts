import { z } from "zod";
import type { HostedService } from "../../../backends/http/hosted_service.ts";

const TIMEOUT_SECONDS = 30;

/** Statuses that say "not now", as against "no WebSocket here". */
const PASSING = [408, 429, 500, 502, 503, 504];

const message = z.object({
  type: z.string(),
  message: z.string().optional(),
  result: z.unknown().optional(),
  error: z.object({ message: z.string() }).optional(),
});

/**
 * Home Assistant's WebSocket API, one command at a time. It tells any user of areas and integrations. The REST API
 * does so only through templates, which are for administrators, and counts others' attempts as failed logins.
 */
export class CommandSocket implements AsyncDisposable {
  readonly #service: HostedService;
  readonly #socket: WebSocket;
  readonly #signal: AbortSignal;
  readonly #closed: Promise<unknown>;
  #awaited = Promise.withResolvers<unknown>();
  /** The HTTP status with which the handshake was turned down. */
  #status?: number;
  #lastId = 0;

  /** `undefined` if the server answers that it has no WebSocket. */
  static async open(
    service: HostedService,
    { url, token, signal }: { url: string; token: string; signal: AbortSignal },
  ): Promise<CommandSocket | undefined> {
    signal.throwIfAborted();
    const socket = new CommandSocket(service, `${url.replace(/^http/i, "ws")}/api/websocket`, signal);

    try {
      await socket.#exchange();
      const answer = await socket.#exchange({ type: "auth", access_token: token });
      if (answer.type !== "auth_ok") throw service.statusError(401, answer);
      return socket;
    } catch (error) {
      await socket[Symbol.asyncDispose]();
      if (socket.#status === undefined) throw error;
      if (PASSING.includes(socket.#status)) throw service.statusError(socket.#status, undefined);
      return undefined;
    }
  }

  private constructor(service: HostedService, url: string, signal: AbortSignal) {
    this.#service = service;
    this.#signal = signal;
    this.#socket = new WebSocket(url);
    this.#closed = new Promise((resolve) => this.#socket.addEventListener("close", resolve));

    this.#socket.onmessage = ({ data }) => this.#awaited.resolve(data);
    this.#socket.onclose = () => this.#awaited.reject(service.unreachable("It closed the connection"));
    this.#socket.onerror = (event) => {
      const reason = event instanceof ErrorEvent ? event.message : "The connection failed";
      this.#status = Number(/status code:? (\d{3})/i.exec(reason)?.[1]) || undefined;
      this.#awaited.reject(service.unreachable(reason));
    };
  }

  async ask<Schema extends z.ZodType>(type: string, schema: Schema): Promise<z.output<Schema>> {
    const { result, error } = await this.#exchange({ id: ++this.#lastId, type });

    const parsed = schema.safeParse(result);
    if (parsed.success) return parsed.data;
    throw this.#service.malformed(`${type}: ${error?.message ?? parsed.error.issues[0]?.message}`);
  }

  /** A server that has hung is not waited for. */
  async [Symbol.asyncDispose](): Promise<void> {
    const { promise: impatient, resolve } = Promise.withResolvers();
    const timer = setTimeout(resolve, 250);

    this.#socket.close();
    await Promise.race([this.#closed, impatient]);
    clearTimeout(timer);
  }

  async #exchange(outgoing?: object): Promise<z.output<typeof message>> {
    this.#signal.throwIfAborted();
    if (this.#socket.readyState > WebSocket.OPEN) throw this.#service.unreachable("It closed the connection");
    if (outgoing) this.#socket.send(JSON.stringify(outgoing));

    const { promise, reject } = this.#awaited = Promise.withResolvers();
    const onLate = () => reject(this.#service.unreachable(`Nothing came for ${TIMEOUT_SECONDS} s`));
    const onAbort = () => reject(this.#signal.reason);
    const timer = setTimeout(onLate, TIMEOUT_SECONDS * 1000);
    this.#signal.addEventListener("abort", onAbort);

    const text = await promise.finally(() => {
      clearTimeout(timer);
      this.#signal.removeEventListener("abort", onAbort);
    });

    try {
      return message.parse(JSON.parse(String(text)));
    } catch {
      throw this.#service.malformed("Its WebSocket sent something that is no message");
    }
  }
}
