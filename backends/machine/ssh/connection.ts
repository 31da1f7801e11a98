import type { EventEmitter } from "node:events";
import { Socket } from "node:net";
import type { Client, ClientChannel, SFTPWrapper } from "ssh2";
import { untilAborted } from "../../../runtime/lib/async.ts";
import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";
import { ChannelTurns } from "./channel_turns.ts";
import type { HostKeys } from "./host_keys.ts";
import { logIn } from "./log_in.ts";
import type { Target } from "./target.ts";

const GOODBYE_MS = 1000;

/** The connection was gone before the server was asked to run anything, so it is safe to ask on another. */
export class NotSent extends Error {}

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
  readonly #turns = new ChannelTurns();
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
    this.#closed.then(() => this.#turns.lift());
  }

  get isLost(): boolean {
    return !this.#socket.writable || this.#socket.readableEnded;
  }

  /** Has the login shell run `line`. */
  async exec(line: string, signal: AbortSignal): Promise<ClientChannel> {
    for (let wasRefused = false;; wasRefused = true) {
      await this.#turns.take(signal, wasRefused);
      const channel = await this.#ask<ClientChannel>((done) => this.#client.exec(line, done), discard, signal);
      if (channel) return channel;

      const limit = this.#turns.confirmedLimit;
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
    if (this.#turns.isFull) return undefined;

    const { signal } = new AbortController();
    await this.#turns.take(signal, false);
    return await this.#ask<ClientChannel>((done) => this.#client.exec(line, done), discard, signal);
  }

  /** Likewise. */
  async sftp(signal: AbortSignal): Promise<SFTPWrapper | undefined> {
    if (this.#turns.isFull) return undefined;
    await this.#turns.take(signal, false);

    const request: Request<SFTPWrapper> = (done) => {
      const channels = (this.#client as unknown as ChannelTable)._chanMgr;
      this.#client.sftp((error, sftp) => {
        // ssh2 leaves the channel open if the server has no SFTP, and it would count against the limit for ever.
        if (error) channels.get(id)?.destroy?.();
        done(error, sftp);
      });
      const id = channels._cur;
    };
    return await this.#ask(request, (sftp) => sftp.end(), signal);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const timer = setTimeout(() => this.#socket.destroy(), GOODBYE_MS);
    this.#client.end();
    await this.#closed;
    clearTimeout(timer);
  }

  /** Spends a turn on `request`. Gives `undefined` if the server refuses the channel, which runs nothing. */
  #ask<Opened extends EventEmitter>(
    request: Request<Opened>,
    discard: (opened: Opened) => void,
    signal: AbortSignal,
  ): Promise<Opened | undefined> {
    if (this.isLost) return Promise.reject(new NotSent());

    return new Promise((resolve, reject) => {
      const giveUp = () => reject(signal.reason);
      signal.addEventListener("abort", giveUp);

      request((error, opened) => {
        signal.removeEventListener("abort", giveUp);

        if (!error) {
          // The turn lasts until the server closes its side, which sshd does only when the process has ended.
          opened.on("error", () => {}).once("close", this.#turns.granted());
          if (!signal.aborted) return resolve(opened);
          discard(opened);
          giveUp();
        } else if ("reason" in error && typeof error.reason === "number") {
          this.#turns.refused();
          resolve(undefined);
        } else {
          this.#turns.release();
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
    if (error.message === "No response from server") return new NotSent();

    return new ToolError(
      "outcome_unknown",
      `The connection to ${this.#label} was lost as the command started. Check whether it ran before you repeat it.`,
    );
  }
}
