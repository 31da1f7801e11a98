import type { ServerConfig } from "../../runtime/config/server_config.ts";
import type { ServeOptions, Server } from "../../runtime/runtime.ts";
import type { Api, ApiDeps } from "./mod.ts";

/** Starts what goes on for as long as a server listens. Disposing of the result begins the server's end. */
type StartBackgroundServices = () => Promise<AsyncDisposable>;

/** A runtime's HTTP side. None of it is loaded until the first request. */
export class HttpHost implements AsyncDisposable {
  readonly #config: ServerConfig;
  readonly #deps: Omit<ApiDeps, "tokens" | "renew">;
  readonly #startBackgroundServices: StartBackgroundServices;
  readonly #opened = new AsyncDisposableStack();
  /** Each server has one of its own, so that stopping it leaves this one, and any other, at work. */
  #mounted?: Promise<Api>;

  constructor(
    config: ServerConfig,
    deps: Omit<ApiDeps, "tokens" | "renew">,
    startBackgroundServices: StartBackgroundServices,
  ) {
    this.#startBackgroundServices = startBackgroundServices;
    this.#config = config;
    this.#deps = deps;
  }

  async fetch(request: Request): Promise<Response> {
    this.#deps.kernel.runner.active.checkOpen();
    return (await (this.#mounted ??= this.#open())).fetch(request);
  }

  async serve({ host = this.#config.host, port = this.#config.port, newToken }: ServeOptions = {}): Promise<Server> {
    const { kernel, notify } = this.#deps;
    kernel.runner.active.checkOpen();

    const [api, { listen }] = await Promise.all([this.#open(newToken), import("./listen.ts")]);
    const listener = listen(api, { host, port, drainSeconds: this.#config.drain_seconds, notify });
    const backgroundServices = await this.#startBackgroundServices().catch(async (error) => {
      await listener.close();
      throw error;
    });

    let closing: Promise<unknown> | undefined;
    const close = async () =>
      void await (closing ??= Promise.all([backgroundServices[Symbol.asyncDispose](), listener.close()]));

    // Closing the runtime does not wait for runs to end.
    this.#opened.defer(() => Promise.all([close(), kernel.runner[Symbol.asyncDispose]()]).then(() => {}));
    return { url: listener.url, close, [Symbol.asyncDispose]: close };
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#opened.disposeAsync();
  }

  async #open(renew = false): Promise<Api> {
    const { Api } = await import("./mod.ts");
    return this.#opened.use(await Api.create({ ...this.#deps, tokens: this.#config.tokens, renew }));
  }
}
