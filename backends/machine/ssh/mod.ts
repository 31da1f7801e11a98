import type { SFTPWrapper } from "ssh2";
import { untilAborted } from "../../../runtime/lib/async.ts";
import { ToolError } from "../../../runtime/lib/errors.ts";
import type { Channel, ExecOptions, RemoteDeps, RemoteTransport } from "../remote/transport.ts";
import type { SshConfig } from "./config.ts";
import { Connection, NotSentError } from "./connection.ts";
import { HostKeys } from "./host_keys.ts";
import { type CommandLine, probeLoginShell } from "./login_shell.ts";
import { download, upload } from "./sftp_transfer.ts";
import { sshChannel } from "./ssh_channel.ts";
import { type Target, targetOf } from "./target.ts";

interface Session {
  connection: Connection;
  commandLine: CommandLine;
  lacksSftp?: boolean;
}

/** It connects when it is first used. */
export function openSsh(deps: RemoteDeps<SshConfig>): Promise<RemoteTransport> {
  return Promise.try(() => new SshTransport(deps));
}

class SshTransport implements RemoteTransport {
  readonly folder: string;
  readonly #target: Target;
  readonly #hostKeys: HostKeys;
  readonly #disposal = new AbortController();
  #session?: Session;
  #connecting?: Promise<Session>;

  constructor(deps: RemoteDeps<SshConfig>) {
    this.folder = deps.cwd ?? "~";
    this.#target = targetOf(deps);
    this.#hostKeys = new HostKeys(this.#target, deps.notify);
  }

  async exec(script: string, { signal }: ExecOptions): Promise<Channel> {
    // A connection that died while it was idle shows that only when it is used.
    for (let attempt = 0; attempt < 2; attempt++) {
      try {
        const { connection, commandLine } = await this.#connected(signal);
        return sshChannel(await connection.exec(commandLine(script), signal));
      } catch (error) {
        if (!(error instanceof NotSentError)) throw error;
      }
    }
    throw new ToolError(
      "unavailable",
      `${this.#target.label} keeps dropping the connection, and nothing was run. Check the network and sshd's log.`,
    );
  }

  async execIfFree(script: string): Promise<Channel | undefined> {
    if (!this.#session || this.#session.connection.isLost) return undefined;

    const channel = await this.#session.connection.execIfFree(this.#session.commandLine(script));
    return channel && sshChannel(channel);
  }

  async upload(path: string, bytes: Uint8Array, signal: AbortSignal): Promise<boolean> {
    return await this.#overSftp((sftp) => upload(sftp, path, bytes), signal) ?? false;
  }

  download(path: string, range: { start: number; length: number }, signal: AbortSignal) {
    return this.#overSftp((sftp) => download(sftp, path, range), signal);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#disposal.abort(new ToolError("unavailable", "The ssh backend has been closed."));
    await this.#connecting?.catch(() => {});
    await this.#disconnect();
  }

  /**
   * Any failure gives `undefined`. The caller then uses a script, which needs no free channel and explains errors
   * better.
   */
  async #overSftp<Result>(work: (sftp: SFTPWrapper) => Promise<Result>, signal: AbortSignal) {
    const session = await this.#connected(signal).catch(() => signal.throwIfAborted());
    if (!session || session.lacksSftp) return undefined;

    let sftp: SFTPWrapper | undefined;
    try {
      sftp = await session.connection.sftp(signal);
      if (!sftp) return undefined;

      // ssh2 never answers a request that is made after the channel has closed.
      const closed = new Promise<undefined>((resolve) => sftp?.once("close", () => resolve(undefined)));
      return await untilAborted(Promise.race([work(sftp), closed]), signal);
    } catch {
      signal.throwIfAborted();
      session.lacksSftp = !sftp;
      return undefined;
    } finally {
      sftp?.end();
    }
  }

  /** Callers share one attempt, so none of them can abort it for the others. */
  async #connected(signal: AbortSignal): Promise<Session> {
    this.#disposal.signal.throwIfAborted();
    signal.throwIfAborted();
    if (this.#session && !this.#session.connection.isLost) return this.#session;

    this.#connecting ??= this.#connect().finally(() => this.#connecting = undefined);
    return await untilAborted(this.#connecting, signal);
  }

  async #disconnect(): Promise<void> {
    await this.#session?.connection[Symbol.asyncDispose]();
  }

  async #connect(): Promise<Session> {
    const { signal } = this.#disposal;
    await this.#disconnect();

    const connection = await Connection.open(this.#target, this.#hostKeys, signal);
    try {
      const commandLine = await untilAborted(probeLoginShell(connection, this.#target.label, signal), signal);
      return this.#session = { connection, commandLine };
    } catch (error) {
      const wasLost = connection.isLost;
      await connection[Symbol.asyncDispose]();
      throw wasLost ? new NotSentError() : error;
    }
  }
}
