import type { Buffer } from "node:buffer";
import type { EventEmitter } from "node:events";
import { Socket } from "node:net";
import ssh2, { type Client, type ClientChannel, type ClientErrorExtensions, type SFTPWrapper } from "ssh2";
import { untilAborted } from "../../../runtime/lib/async.ts";
import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";
import { ChannelQueue } from "./channel_queue.ts";
import { type Credentials, gatherCredentials } from "./credentials.ts";
import type { HostKeys } from "./host_keys.ts";
import type { Target } from "./target.ts";

const DISCONNECT_TIMEOUT_MS = 1000;

/** The connection was gone before the server was asked to run anything, so it is safe to ask on another. */
export class NotSentError extends Error {}

type Request<Opened> = (done: (error: Error | undefined, opened: Opened) => void) => void;

/** ssh2's private table of channels. */
interface ChannelTable {
  _chanMgr: { _cur: number; get(id: number): { destroy?(): void } | undefined };
}

/** ssh2 reports a channel's close only when its output has been read. */
function discard(channel: ClientChannel): void {
  channel.resume().stderr.resume();
  channel.close();
}

/** One connection, until it is lost. */
export class Connection implements AsyncDisposable {
  readonly #client: Client;
  readonly #socket: Socket;
  readonly #label: string;
  readonly #queue = new ChannelQueue();
  readonly #closed: Promise<void>;

  /** Aborting `signal` gives up the attempt. */
  static async open(target: Target, hostKeys: HostKeys, signal: AbortSignal): Promise<Connection> {
    const socket = new Socket();
    try {
      return new Connection(await untilAborted(logIn(socket, target, hostKeys, signal), signal), socket, target.label);
    } catch (error) {
      socket.destroy();
      throw error;
    }
  }

  private constructor(client: Client, socket: Socket, label: string) {
    this.#client = client;
    this.#socket = socket;
    this.#label = label;
    this.#closed = new Promise((resolve) => socket.destroyed ? resolve() : socket.once("close", () => resolve()));
    this.#closed.then(() => this.#queue.removeLimit());
  }

  get isLost(): boolean {
    return !this.#socket.writable || this.#socket.readableEnded;
  }

  /** Has the login shell run `line`. */
  async exec(line: string, signal: AbortSignal): Promise<ClientChannel> {
    for (let wasRefused = false;; wasRefused = true) {
      await this.#queue.take(signal, wasRefused);
      const channel = await this.#openChannel<ClientChannel>((done) => this.#client.exec(line, done), discard, signal);
      if (channel) return channel;

      const limit = this.#queue.confirmedLimit;
      if (limit !== undefined && limit < 2) {
        throw new ToolError(
          "unavailable",
          `${this.#label} allows ${limit === 1 ? "only one channel" : "no channels"} on a connection, and Talaria ` +
            "needs two: one for file operations, one for commands. Raise MaxSessions in the server's sshd_config.",
        );
      }
    }
  }

  /** `undefined` if the server has no channel to spare. */
  async execIfFree(line: string): Promise<ClientChannel | undefined> {
    if (this.#queue.isFull) return undefined;

    const { signal } = new AbortController();
    await this.#queue.take(signal, false);
    return await this.#openChannel<ClientChannel>((done) => this.#client.exec(line, done), discard, signal);
  }

  /** `undefined` if the server has no channel to spare. */
  async sftp(signal: AbortSignal): Promise<SFTPWrapper | undefined> {
    if (this.#queue.isFull) return undefined;
    await this.#queue.take(signal, false);

    const request: Request<SFTPWrapper> = (done) => {
      const channels = (this.#client as unknown as ChannelTable)._chanMgr;
      this.#client.sftp((error, sftp) => {
        // ssh2 leaves the channel open if the server has no SFTP, and it would count against the limit for ever.
        if (error) channels.get(id)?.destroy?.();
        done(error, sftp);
      });
      const id = channels._cur;
    };
    return await this.#openChannel(request, (sftp) => sftp.end(), signal);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const timer = setTimeout(() => this.#socket.destroy(), DISCONNECT_TIMEOUT_MS);
    this.#client.end();
    await this.#closed;
    clearTimeout(timer);
  }

  /**
   * Opens a channel in a slot that was taken. Resolves to `undefined` if the server refuses, in which case nothing ran.
   */
  #openChannel<Opened extends EventEmitter>(
    request: Request<Opened>,
    discard: (opened: Opened) => void,
    signal: AbortSignal,
  ): Promise<Opened | undefined> {
    if (this.isLost) return Promise.reject(new NotSentError());

    return new Promise((resolve, reject) => {
      const giveUp = () => reject(signal.reason);
      signal.addEventListener("abort", giveUp);

      request((error, opened) => {
        signal.removeEventListener("abort", giveUp);

        if (!error) {
          // The slot is in use until the server closes its side, which sshd does only when the process has ended.
          opened.on("error", () => {}).once("close", this.#queue.granted());
          if (!signal.aborted) return resolve(opened);
          discard(opened);
          giveUp();
        } else if ("reason" in error && typeof error.reason === "number") {
          this.#queue.refused();
          resolve(undefined);
        } else {
          this.#queue.release();
          reject(this.#explain(error));
        }
      });
    });
  }

  #explain(error: Error): Error {
    if (!this.isLost) {
      return new ToolError(
        "unavailable",
        `${this.#label} refused the request: ${messageOf(error)}. The account must be allowed to run commands.`,
      );
    }

    // ssh2 says this of a channel that was never confirmed, and sends a command only on a confirmed one.
    if (error.message === "No response from server") return new NotSentError();

    return new ToolError(
      "outcome_unknown",
      `The connection to ${this.#label} was lost as the command started. Check whether it ran before you repeat it.`,
    );
  }
}

type ClientError = Error & ClientErrorExtensions;

/** Connects `socket` and logs in. Any later fault destroys the socket, so its "close" is the one sign of a loss. */
async function logIn(socket: Socket, target: Target, hostKeys: HostKeys, signal: AbortSignal): Promise<Client> {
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

      const keyError = hostKeys.check(key);
      if (keyError) reject(keyError);
      else hostKey = key;
      return !keyError;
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
