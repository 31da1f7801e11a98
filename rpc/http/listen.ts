import { ConfigError } from "../../runtime/config/config_error.ts";
import { settlesWithin } from "../../runtime/lib/async.ts";
import { messageOf } from "../../runtime/lib/errors.ts";
import { isLoopback } from "../../runtime/lib/net.ts";
import type { Notify } from "../../runtime/lib/notice.ts";
import type { Server } from "../../runtime/runtime.ts";
import type { Api } from "./mod.ts";
import { fromListener } from "./read_body.ts";

/** How long clients get to read their last responses at shutdown. */
const SHUTDOWN_GRACE_MS = 2000;

interface Options {
  host: string;
  port: number;
  drainSeconds: number;
  notify: Notify;
}

export function listen(api: Api, { host, port, drainSeconds, notify }: Options): Server {
  let server: Deno.HttpServer<Deno.NetAddr>;
  try {
    server = Deno.serve({ hostname: host, port, onListen() {} }, (request) => {
      fromListener.add(request);
      return api.fetch(request);
    });
  } catch (cause) {
    throw new ConfigError(`Cannot listen on ${host}, port ${port}: ${messageOf(cause)}. Choose another host or port.`, {
      cause,
    });
  }

  if (!isLoopback(host)) {
    notify({
      level: "warning",
      message: `${host} is open to the network, and tokens travel unencrypted. Put TLS in front.`,
    });
  }

  async function stop(): Promise<void> {
    await api.drain(drainSeconds);
    await settlesWithin(server.shutdown(), SHUTDOWN_GRACE_MS);

    api[Symbol.dispose]();
    server.unref();
  }

  let stopping: Promise<void> | undefined;
  const close = () => stopping ??= stop();
  const url = `http://${host.includes(":") ? `[${host}]` : host}:${server.addr.port}`;
  return { url, close, [Symbol.asyncDispose]: close };
}
