import type { ServerConfig } from "../../runtime/config/server_config.ts";
import { fetchExtra } from "../../runtime/extras/mod.ts";
import type { ServeOptions, Server } from "../../runtime/runtime.ts";
import type { Api, ApiDeps } from "./mod.ts";
import type { WebhookDeps } from "./webhooks.ts";

type HostDeps = Omit<ApiDeps, "config" | "renew" | "webhooks"> & WebhookDeps;

/** Starts the services that run while a server listens. Disposing of the result stops them. */
type StartBackgroundServices = () => Promise<AsyncDisposable>;

/** A runtime's HTTP entry points. The API itself is loaded on first use. */
export class HttpHost implements AsyncDisposable {
  readonly #config: ServerConfig;
  readonly #deps: HostDeps;
  readonly #startBackgroundServices: StartBackgroundServices;
  readonly #opened = new AsyncDisposableStack();
  /** The API behind `fetch`. Each server creates its own, so that stopping one server affects nothing else. */
  #mounted?: Promise<Api>;

  constructor(
    config: ServerConfig,
    deps: HostDeps,
    startBackgroundServices: StartBackgroundServices,
  ) {
    this.#startBackgroundServices = startBackgroundServices;
    this.#config = config;
    this.#deps = deps;
  }

  async fetch(request: Request): Promise<Response> {
    this.#deps.kernel.runner.active.checkOpen();
    this.#mounted ??= this.#open().catch((error) => {
      this.#mounted = undefined;
      throw error;
    });
    return (await this.#mounted).fetch(request);
  }

  async serve(options: ServeOptions = {}): Promise<Server> {
    const { host = this.#config.host, port = this.#config.port } = options;
    const { kernel, notify } = this.#deps;
    kernel.runner.active.checkOpen();

    const [api, { listen }] = await Promise.all([this.#open(options), import("./listen.ts")]);
    const listener = listen(api, { host, port, drainSeconds: this.#config.drain_seconds, notify });
    const backgroundServices = options.private
      ? undefined
      : await this.#startBackgroundServices().catch(async (error) => {
        await listener.close();
        throw error;
      });

    let closing: Promise<unknown> | undefined;
    const close = async () =>
      void await (closing ??= Promise.all([backgroundServices?.[Symbol.asyncDispose](), listener.close()]));

    // Closing the runtime does not wait for runs to end.
    this.#opened.defer(() => Promise.all([close(), kernel.runner[Symbol.asyncDispose]()]).then(() => {}));
    return { url: listener.url, close, [Symbol.asyncDispose]: close };
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#opened.disposeAsync();
  }

  async #open({ newToken: renew, private: isPrivate }: ServeOptions = {}): Promise<Api> {
    await fetchExtra("server", this.#deps.notify);
    const [{ Api }, { startWebhooks }] = await Promise.all([import("./mod.ts"), import("./webhooks.ts")]);
    const config = isPrivate ? { ...this.#config, tokens: {} } : this.#config;

    await using opening = new AsyncDisposableStack();
    const webhooks = opening.use(startWebhooks(this.#deps, config));
    const api = opening.use(await Api.create({ ...this.#deps, config, renew, webhooks }));
    this.#opened.use(opening.move());
    return api;
  }
}
