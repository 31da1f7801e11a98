import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";
import { sentence } from "../../http/failure_text.ts";
import type { BrowserUrlGuard } from "../url_guard.ts";

/** SOCKS 5, as in RFC 1928. Chromium asks for no authentication, and always names the host as text. */
const NO_AUTHENTICATION = [5, 0];
const CONNECT_BY_NAME = [5, 1, 0, 3];
const GRANTED = [5, 0, 0, 1, 0, 0, 0, 0, 0, 0];
const REFUSED = [5, 2, 0, 1, 0, 0, 0, 0, 0, 0];

/** How long to try one of a host's addresses before also trying the next. */
const HEAD_START_MS = 250;
const BUFFER_BYTES = 64 * 1024;

/**
 * A SOCKS proxy on loopback that connects only to addresses that the guard allows. Every connection of a context goes
 * through it, including redirects, frames, workers and WebSockets. It does not keep the host alive.
 */
export class GuardProxy implements Disposable {
  readonly #urlGuard: BrowserUrlGuard;
  readonly #listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  readonly #open = new Set<DisposableStack>();

  constructor(urlGuard: BrowserUrlGuard) {
    this.#urlGuard = urlGuard;
    this.#listener.unref();
    this.#accept().catch(() => {});
  }

  /** Playwright's proxy settings. Without `bypass`, Chromium connects directly to loopback and link-local addresses. */
  get settings(): { server: string; bypass: string } {
    return { server: `socks5://127.0.0.1:${this.#listener.addr.port}`, bypass: "<-loopback>" };
  }

  [Symbol.dispose](): void {
    this.#listener.close();
    for (const connections of this.#open) connections.dispose();
  }

  async #accept(): Promise<void> {
    for await (const client of this.#listener) this.#serve(client).catch(() => {});
  }

  async #serve(client: Deno.TcpConn): Promise<void> {
    using stack = new DisposableStack();
    const over = stack.adopt(new AbortController(), (controller) => controller.abort());
    stack.use(client).unref();
    stack.defer(() => this.#open.delete(stack));
    this.#open.add(stack);

    const { url, port } = await readRequest(client);
    const server = await this.#connect(url, port, over.signal).catch(() => undefined);
    await writeAll(client, new Uint8Array(server ? GRANTED : REFUSED));
    if (!server) return;

    server.unref();
    for (const connection of [client, server]) connection.setNoDelay(true);
    await Promise.race([copy(client, server), copy(server, client)]);
  }

  /** The connection is closed when `signal` aborts. */
  async #connect(url: string, port: number, signal: AbortSignal): Promise<Deno.TcpConn> {
    const addresses = await this.#urlGuard.resolve(url, signal);
    const settled = new AbortController();
    const trying = AbortSignal.any([signal, settled.signal]);

    const attempts = addresses.map(async ({ address }, index) => {
      if (index > 0) await sleep(index * HEAD_START_MS, undefined, { signal: trying });

      const server = await Deno.connect({ hostname: address, port, signal: trying });
      if (trying.aborted) server.close();
      else signal.addEventListener("abort", () => server.close());

      trying.throwIfAborted();
      settled.abort();
      return server;
    });

    return await Promise.any(attempts).catch(({ errors: [cause] }: AggregateError) => {
      const message = `${new URL(url).host} could not be reached: ${sentence(messageOf(cause))}`;
      this.#urlGuard.remember(url, new ToolError("failed", message));
      throw cause;
    });
  }
}

async function readRequest(client: Deno.Conn): Promise<{ url: string; port: number }> {
  const [, methods = 0] = await readExactly(client, 2);
  await readExactly(client, methods);
  await writeAll(client, new Uint8Array(NO_AUTHENTICATION));

  const head = await readExactly(client, 5);
  if (CONNECT_BY_NAME.some((byte, index) => head[index] !== byte)) throw new Error("Not a request to connect");

  const name = new TextDecoder().decode(await readExactly(client, head[4]!));
  const port = new DataView((await readExactly(client, 2)).buffer).getUint16(0);
  return { url: `${port === 443 ? "https" : "http"}://${name.includes(":") ? `[${name}]` : name}:${port}`, port };
}

async function readExactly(from: Deno.Conn, length: number): Promise<Uint8Array> {
  const bytes = new Uint8Array(length);

  for (let filled = 0; filled < length;) {
    const count = await from.read(bytes.subarray(filled));
    if (count === null) throw new Error("The request ended early");
    filled += count;
  }
  return bytes;
}

async function writeAll(to: Deno.Conn, bytes: Uint8Array): Promise<void> {
  for (let written = 0; written < bytes.length;) written += await to.write(bytes.subarray(written));
}

async function copy(from: Deno.Conn, to: Deno.Conn): Promise<void> {
  const buffer = new Uint8Array(BUFFER_BYTES);
  for (let count; (count = await from.read(buffer)) !== null;) await writeAll(to, buffer.subarray(0, count));
}
