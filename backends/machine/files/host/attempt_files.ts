import { join } from "node:path";
import { settlesWithin } from "../../../../runtime/lib/async.ts";
import { messageOf, ProcessDiedError, ToolError } from "../../../../runtime/lib/errors.ts";
import type { Attempt, AttemptFiles, FilesSummary, NativeChange } from "../../../../runtime/runs/file_service.ts";
import { OPERATION_LOG } from "../process/protocol.ts";
import type { RunConnection } from "./run_connection.ts";

/** If detaching from a sandbox takes longer than this, the file process is stuck and is killed. */
const DETACH_LIMIT_MS = 60_000;

/** How many times `finish` is attempted if the file process keeps dying. */
const FINISH_ATTEMPTS = 4;

interface AttemptDeps {
  connect(): Promise<RunConnection>;
  /** The process in which each kept interpreter has its open files, by the interpreter's channel. */
  kept: Map<string, RunConnection>;
  onFinished(): void;
  /** Returns whether changes to a path are recorded. A new path in a temporary folder becomes the scope's own. */
  admitsNative(path: string): Promise<boolean>;
}

/** The host's side of the files of one attempt at a run. It connects to the file process on the first use of a file. */
export class HostAttemptFiles implements AttemptFiles {
  readonly #attempt: Attempt;
  readonly #deps: AttemptDeps;
  #hasFolder: boolean;
  #connection?: Promise<RunConnection>;
  #attached?: { sandbox: Parameters<AttemptFiles["attach"]>[0]; connection: Promise<RunConnection> };
  #snapshot?: Promise<void>;
  #hasCrashed = false;

  constructor(attempt: Attempt, deps: AttemptDeps) {
    this.#attempt = attempt;
    this.#deps = deps;
    this.#hasFolder = attempt.hasFolder;
  }

  /**
   * If the file process dies, the next call starts another, which reads the run's logs. An attached script is stopped,
   * because its open files are gone.
   */
  connection(): Promise<RunConnection> {
    if (this.#connection) return this.#connection;

    const connecting = this.#connection = this.#prepareFolder().then(this.#deps.connect);
    connecting.then(({ ended }) => ended).catch((error) => {
      this.#connection = undefined;
      this.#hasCrashed = true;
      if (this.#attached?.connection === connecting) this.#attempt.stop(failureOf(error));
    });
    return connecting;
  }

  attach(sandbox: Parameters<AttemptFiles["attach"]>[0], temporaryFolder?: string): void {
    if (this.#attached) return;
    this.#attached = { sandbox, connection: this.connection() };

    this.#attached.connection.then(async (connection) => {
      const earlier = this.#deps.kept.get(sandbox.channel);
      if (earlier && earlier.process !== connection.process) {
        await earlier.tell({ method: "drop", channel: sandbox.channel });
      }
      await connection.call("attach", sandbox.channel, sandbox.pid, temporaryFolder);
    }).catch((error) => this.#attempt.stop(failureOf(error)));
  }

  async detach(keep: boolean): Promise<void> {
    const attached = this.#attached;
    this.#attached = undefined;

    const connection = await attached?.connection.catch(() => undefined);
    if (!attached || !connection) return;
    if (!await settlesWithin(connection.call("detach", keep), DETACH_LIMIT_MS)) {
      await connection.process[Symbol.asyncDispose]();
    }
    if (keep) this.#keepFor(attached.sandbox, connection);
  }

  async mustStay(): Promise<boolean> {
    return await this.#attached?.connection.then((connection) => connection.call("mustStay")).catch(() => false) ??
      false;
  }

  async beforeCommand(): Promise<void> {
    if (!this.#attempt.isAtomic) return void this.#connection?.then((it) => it.call("noteCommand")).catch(() => {});

    await (this.#snapshot ??= this.connection().then((connection) => connection.call("takeSnapshot")).catch((error) => {
      this.#snapshot = undefined;
      throw error;
    }));
  }

  async recordNative(change: NativeChange): Promise<void> {
    const { admitsNative } = this.#deps;
    const record = async (admitted: NativeChange) => await (await this.connection()).call("recordNative", admitted);

    const to = change.action === "rename" && change.to && await admitsNative(change.to) ? change.to : undefined;
    if (await admitsNative(change.path)) return await record(change.action === "rename" ? { ...change, to } : change);
    if (to === undefined) return;

    // What arrives from elsewhere may be older than the run, as after a command.
    await record({ action: "write", path: to });
    await (await this.connection()).call("noteCommand");
  }

  async checkpoint(): Promise<number> {
    return await (await this.connection()).call("checkpoint");
  }

  async rewind(checkpoint: number): Promise<void> {
    await (await this.connection()).call("rewind", checkpoint);
  }

  async finish(then: "keep" | "roll back"): Promise<FilesSummary> {
    this.#deps.onFinished();
    if (!this.#hasFolder && !this.#connection) return { changes: [], notRestored: [] };

    for (let attempts = 1;; attempts++) {
      try {
        await using connection = await this.connection();
        if (this.#hasCrashed && then === "roll back") await connection.call("noteCommand");
        return this.#attempt.scope ? await connection.call("summarize", then) : await connection.call("listChanges");
      } catch (error) {
        if (!(error instanceof ProcessDiedError) || attempts === FINISH_ATTEMPTS) throw error;
      }
    }
  }

  async #prepareFolder(): Promise<void> {
    const { folder, scope, onFolder } = this.#attempt;
    if (!scope && !this.#hasFolder) throw new ToolError("failed", "The journal ends here: it has no file operation.");

    if (!this.#hasFolder) {
      Deno.mkdirSync(folder, { recursive: true, mode: 0o700 });
      Deno.openSync(join(folder, OPERATION_LOG), { create: true, write: true, mode: 0o600 }).close();
      this.#hasFolder = true;
    }
    await onFolder();
  }

  #keepFor({ channel, ended }: Parameters<AttemptFiles["attach"]>[0], connection: RunConnection): void {
    const { kept } = this.#deps;
    if (!kept.has(channel)) closeWhenEnded(kept, channel, ended);
    kept.set(channel, connection);
  }
}

function closeWhenEnded(kept: Map<string, RunConnection>, channel: string, ended: Promise<unknown>): void {
  ended.then(() => {
    kept.get(channel)?.tell({ method: "drop", channel });
    kept.delete(channel);
  });
}

function failureOf(error: unknown): ToolError {
  if (error instanceof ToolError) return error;
  return new ToolError(
    "failed",
    `No file was touched, as the run's record of files cannot be kept: ${messageOf(error)}`,
  );
}
