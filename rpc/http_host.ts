import type { ServerConfig } from "../runtime/config/server_config.ts";
import type { ServeOptions, Server } from "../runtime/runtime.ts";
import type { Api, ApiNeeds } from "./api/mod.ts";

/** A runtime's HTTP side. None of it is loaded until the first request. */
export class HttpHost implements AsyncDisposable {
  readonly #config: ServerConfig;
  readonly #needs: Omit<ApiNeeds, "tokens" | "renew">;
  readonly #opened = new AsyncDisposableStack();
  #api?: Promise<Api>;

  constructor(config: ServerConfig, needs: Omit<ApiNeeds, "tokens" | "renew">) {
    this.#config = config;
    this.#needs = needs;
  }

  async fetch(request: Request): Promise<Response> {
    return (await this.#load()).fetch(request);
  }

  async serve({ host = this.#config.host, port = this.#config.port, newToken }: ServeOptions = {}): Promise<Server> {
    const [api, { listen }] = await Promise.all([this.#load(newToken), import("./listen.ts")]);

    const { kernel, notify } = this.#needs;
    const server = listen(api, { host, port, drainSeconds: this.#config.drain_seconds, notify });

    // Closing the runtime does not wait for runs to end.
    this.#opened.defer(() => Promise.all([server.close(), kernel.runner[Symbol.asyncDispose]()]).then(() => {}));
    return server;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#opened.disposeAsync();
  }

  #load(renew = false): Promise<Api> {
    this.#needs.kernel.runner.active.checkOpen();

    return this.#api ??= import("./api/mod.ts")
      .then(async ({ Api }) =>
        this.#opened.use(await Api.create({ ...this.#needs, tokens: this.#config.tokens, renew }))
      );
  }
}
