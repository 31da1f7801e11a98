import { setTimeout as sleep } from "node:timers/promises";
import type { Process } from "@daytona/sdk";
import { settlesWithin, untilAborted } from "../../../runtime/lib/async.ts";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { quote, withoutComments } from "../../../runtime/lib/shell.ts";
import type { Channel } from "../remote/transport.ts";
import { relayInput, RelayOutput } from "./relay.ts";
import relay from "./relay.sh" with { type: "text" };

/** The session's own shell may be sh or zsh. */
const RELAY_COMMAND = `bash -c ${quote(withoutComments(relay))}`;

const REREAD_MS = 250;
const DELETE_MS = 10_000;

/** A session of its own for one script. The script is sent last, so until `run` it is safe to try another session. */
export class Session {
  readonly #process: Process;
  readonly #id = `talaria-${crypto.randomUUID()}`;
  readonly #ready = Promise.withResolvers<void>();
  readonly #stdout = new RelayOutput(() => this.#ready.resolve());
  readonly #stderr = new RelayOutput();
  readonly #closing = new AbortController();
  readonly #onClose: () => void;
  #commandId = "";
  #started: Promise<unknown> = Promise.resolve();
  #reading: Promise<unknown> = Promise.resolve();
  #closed: Promise<void> | undefined;

  constructor(process: Process, onClose: () => void) {
    this.#process = process;
    this.#onClose = onClose;
  }

  /** Starts the relay, and waits until it listens. */
  async open(): Promise<void> {
    await (this.#started = this.#startRelay());
    this.#closing.signal.throwIfAborted();

    const isReady = await Promise.race([this.#ready.promise.then(() => true), this.#readLog().then(() => false)]);
    if (isReady) return;

    throw new ToolError(
      "unavailable",
      `bash did not start in the Daytona sandbox (${this.#stderr.strayOutput || "its session ended"}). ` +
        "Its image needs bash, base64 and dd: see terminal.daytona.image.",
    );
  }

  run(script: string): Channel {
    this.#follow().catch(() => {}).finally(() => this.#endOutputs());

    return {
      stdin: relayInput(script, (text) => this.#send(text)),
      stdout: this.#stdout.bytes,
      stderr: this.#stderr.bytes,
      close: () => this.close(),
    };
  }

  close(): Promise<void> {
    return this.#closed ??= this.#delete();
  }

  async #startRelay(): Promise<void> {
    await this.#process.createSession(this.#id);

    const request = { command: RELAY_COMMAND, runAsync: true, suppressInputEcho: true };
    this.#commandId = (await this.#process.executeSessionCommand(this.#id, request)).cmdId;
  }

  #readLog(): Promise<void> {
    const listeners = [this.#stdout.listener(), this.#stderr.listener()] as const;
    return this.#reading = this.#process.getSessionCommandLogs(this.#id, this.#commandId, ...listeners);
  }

  /** The log outlasts a connection to it, so one that drops costs nothing while the session is there. */
  async #follow(): Promise<void> {
    let hasExited = false;

    while (true) {
      await this.#reading.catch(() => {});
      if (hasExited || (this.#stdout.hasEnded && this.#stderr.hasEnded)) return;

      await sleep(REREAD_MS, undefined, { signal: this.#closing.signal });
      const { exitCode } = await this.#process.getSessionCommand(this.#id, this.#commandId);
      this.#closing.signal.throwIfAborted();

      hasExited = typeof exitCode === "number";
      this.#readLog();
    }
  }

  async #send(text: string): Promise<void> {
    const { signal } = this.#closing;
    signal.throwIfAborted();

    try {
      await untilAborted(this.#process.sendSessionCommandInput(this.#id, this.#commandId, text), signal);
    } catch (thrown) {
      // Part of it may have arrived, so it can be neither sent again nor left out.
      this.close();
      throw thrown;
    }
  }

  #endOutputs(): void {
    this.#stdout.end();
    this.#stderr.end();
  }

  /** Deleting the session is also the only way to make the SDK close the log's connection. */
  async #delete(): Promise<void> {
    this.#closing.abort();
    this.#endOutputs();

    const deleted = this.#started.catch(() => {}).then(() => this.#process.deleteSession(this.#id));

    // A session that cannot be deleted ends when the sandbox stops.
    await settlesWithin(deleted.then(() => this.#reading), DELETE_MS);
    this.#onClose();
  }
}
