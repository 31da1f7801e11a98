import type { Buffer } from "node:buffer";
import type { Socket } from "node:net";
import ssh2, { type Client, type ClientErrorExtensions } from "ssh2";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { type Credentials, gatherCredentials } from "./credentials.ts";
import type { HostKeys } from "./host_keys.ts";
import type { Target } from "./target.ts";

type ClientError = Error & ClientErrorExtensions;

/** Connects `socket` and logs in. Any later fault destroys the socket, so its "close" is the one sign of a loss. */
export async function logIn(socket: Socket, target: Target, hostKeys: HostKeys, signal: AbortSignal): Promise<Client> {
  const [credentials] = await Promise.all([gatherCredentials(target), hostKeys.load()]);
  signal.throwIfAborted();

  const client = new ssh2.Client();
  const { promise: ready, resolve, reject } = Promise.withResolvers<void>();
  let hostKey: Buffer | undefined;

  client.on("ready", resolve);
  client.on("close", () => reject(explain(new Error("the connection was closed"), target, credentials)));
  client.on("error", (error: ClientError) => {
    // ssh2 goes on to the next credential.
    if (error.level === "agent") return void credentials.problems.push(`The agent failed: ${error.message}.`);

    reject(explain(error, target, credentials));
    socket.destroy();
  });

  // With Nagle's algorithm, each command would wait some 90 ms for acknowledgements.
  socket.connect({ host: target.host, port: target.port }).setNoDelay(true);
  client.connect({
    sock: socket,
    username: target.user,
    authHandler: credentials.offerNext,
    keepaliveInterval: target.keep_alive * 1000,
    algorithms: { serverHostKey: hostKeys.algorithms },
    hostVerifier(key: Buffer): boolean {
      // Session keys are renewed from time to time, and the host must stay the same.
      if (hostKey) return hostKey.equals(key);

      const objection = hostKeys.objectionTo(key);
      if (objection) reject(objection);
      else hostKey = key;
      return !objection;
    },
  });

  await ready;
  if (hostKey) await hostKeys.remember(hostKey);
  return client;
}

function explain(error: ClientError, { label }: Target, { tried, problems }: Credentials): ToolError {
  if (error.level !== "client-authentication" && tried.size === 0) {
    return new ToolError(
      "unavailable",
      `Cannot connect to ${label}: ${error.message}. Check terminal.ssh.host and port, and that sshd runs there.`,
    );
  }

  const sentences = [
    `Cannot log in to ${label}: ${error.message}.`,
    tried.size > 0 ? `Tried ${[...tried].join(", ")}.` : "There was nothing to try.",
    ...problems,
    "Check terminal.ssh.user, and set terminal.ssh.identity_file or password, or add a key to your agent.",
  ];
  return new ToolError("unavailable", sentences.join(" "));
}
