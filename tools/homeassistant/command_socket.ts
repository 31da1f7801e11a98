import { z } from "zod";
import type { HostedService } from "../../backends/http/hosted_service.ts";
import { settlesWithin } from "../../runtime/lib/async.ts";

const TIMEOUT_SECONDS = 30;
const CLOSE_TIMEOUT_MS = 250;

/** Statuses that mean a temporary failure, and not that the server has no WebSocket. */
const TRANSIENT_STATUSES = [408, 429, 500, 502, 503, 504];

const message = z.object({
  type: z.string(),
  message: z.string().optional(),
  result: z.unknown().optional(),
  error: z.object({ message: z.string() }).optional(),
});

/**
 * Home Assistant's WebSocket API, one command at a time. Any user can list areas and integrations through it. The REST
 * API offers them only through templates, which need an administrator, and it counts another user's attempt as a failed
 * login.
 */
export class CommandSocket implements AsyncDisposable {
  readonly #service: HostedService;
  readonly #socket: WebSocket;
  readonly #signal: AbortSignal;
  readonly #closed: Promise<unknown>;
  #nextMessage = Promise.withResolvers<unknown>();
  /** The HTTP status of a rejected handshake. */
  #status?: number;
  #lastId = 0;

  /** Returns `undefined` if the server has no WebSocket. */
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
      if (TRANSIENT_STATUSES.includes(socket.#status)) throw service.statusError(socket.#status, undefined);
      return undefined;
    }
  }

  private constructor(service: HostedService, url: string, signal: AbortSignal) {
    this.#service = service;
    this.#signal = signal;
    this.#socket = new WebSocket(url);
    this.#closed = new Promise((resolve) => this.#socket.addEventListener("close", resolve));

    this.#socket.onmessage = ({ data }) => this.#nextMessage.resolve(data);
    this.#socket.onclose = () => this.#nextMessage.reject(service.unreachable("It closed the connection"));
    this.#socket.onerror = (event) => {
      const reason = event instanceof ErrorEvent ? event.message : "The connection failed";
      this.#status = Number(/status code:? (\d{3})/i.exec(reason)?.[1]) || undefined;
      this.#nextMessage.reject(service.unreachable(reason));
    };
  }

  async command<Schema extends z.ZodType>(type: string, schema: Schema): Promise<z.output<Schema>> {
    const { result, error } = await this.#exchange({ id: ++this.#lastId, type });

    const parsed = schema.safeParse(result);
    if (parsed.success) return parsed.data;
    throw this.#service.malformed(`${type}: ${error?.message ?? parsed.error.issues[0]?.message}`);
  }

  /** Waits only briefly for the close, in case the server has hung. */
  async [Symbol.asyncDispose](): Promise<void> {
    this.#socket.close();
    await settlesWithin(this.#closed, CLOSE_TIMEOUT_MS);
  }

  async #exchange(outgoing?: object): Promise<z.output<typeof message>> {
    this.#signal.throwIfAborted();
    if (this.#socket.readyState > WebSocket.OPEN) throw this.#service.unreachable("It closed the connection");
    if (outgoing) this.#socket.send(JSON.stringify(outgoing));

    const { promise, reject } = this.#nextMessage = Promise.withResolvers();
    const onTimeout = () => reject(this.#service.unreachable(`Nothing came for ${TIMEOUT_SECONDS} s`));
    const onAbort = () => reject(this.#signal.reason);
    const timer = setTimeout(onTimeout, TIMEOUT_SECONDS * 1000);
    this.#signal.addEventListener("abort", onAbort);

    const text = await promise.finally(() => {
      clearTimeout(timer);
      this.#signal.removeEventListener("abort", onAbort);
    });

    try {
      return message.parse(JSON.parse(String(text)));
    } catch {
      throw this.#service.malformed("Its WebSocket sent an invalid message");
    }
  }
}
