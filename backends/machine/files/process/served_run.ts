import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { ToolError } from "../../../../runtime/lib/errors.ts";
import { isWithin } from "../../../../runtime/lib/paths.ts";
import type { FileGrant } from "../../../../runtime/policy/file_access.ts";
import type { FilesSummary, NativeChange } from "../../../../runtime/runs/file_service.ts";
import type { Stat } from "../../../../runtime/sandbox/file_protocol.ts";
import { ChangeLog } from "../changes/change_log.ts";
import { CHANGE_LOG } from "../changes/change_set.ts";
import { ChangeTracker } from "../changes/change_tracker.ts";
import { changedFiles } from "../changes/contents.ts";
import { recordNativeChange, type Writers } from "../changes/native_changes.ts";
import { summarize, takeSnapshot } from "../changes/summarize.ts";
import { type TrackedPosix, trackedPosix } from "../changes/tracked_posix.ts";
import { undo } from "../changes/undo.ts";
import { localPosix } from "../posix/local_posix.ts";
import { identityOf, ignoreErrno, lstatIfPresent, type Posix, PosixError } from "../posix/posix.ts";
import { Channel, type Channels } from "../script/channel.ts";
import { Descriptors } from "../script/descriptors.ts";
import { OperationLog } from "../script/operation_log.ts";
import { realOf } from "../script/path_authorizer.ts";
import { PathErrors } from "../script/path_errors.ts";
import { cannotResume, canReopen } from "../script/resume.ts";
import { Session } from "../script/session.ts";
import { LogFile } from "./log_file.ts";
import { type HostRequest, OPERATION_LOG, type RunCalls, type RunSpec } from "./protocol.ts";

/** The changes since the checkpoint, in the format of the change log. */
const CHECKPOINT_LOG = "checkpoint";

/**
 * An atomic run updates its folder's time at this interval. After a kill, that separates its changes from later ones.
 */
const HEARTBEAT_MS = 100;
const HEARTBEAT_MARGIN_MS = 400;

const FOLDER_LOCK_RETRY_MS = 10;

type Ask = (request: HostRequest) => Promise<unknown>;
type Served = {
  [Name in keyof RunCalls]: (...args: Parameters<RunCalls[Name]>) => Awaitable<ReturnType<RunCalls[Name]>>;
};
type Awaitable<Value> = Value | Promise<Value>;

export interface SharedState {
  channels: Channels;
  writers: Writers;
  /** The open files of interpreters that are kept from run to run, by their channel. */
  kept: Map<string, { descriptors: Descriptors; close(): Promise<void> }>;
}

interface ServedRunOptions {
  spec: RunSpec;
  machine: Posix;
  ask: Ask;
  shared: SharedState;
}

/** The file process's side of one attempt at a run: its script's operations, and the record of all that it changes. */
export class ServedRun implements Served {
  readonly spec: RunSpec;
  /** Resolves at `end`. */
  readonly ended: Promise<void>;

  readonly #ask: Ask;
  readonly #shared: SharedState;
  readonly #machine: Posix;
  readonly #tracker: ChangeTracker;
  readonly #tracked: TrackedPosix;
  readonly #lastAliveAt: number;
  readonly #errors = new PathErrors();
  readonly #open = new DisposableStack();
  #checkpoint?: { log: ChangeLog; posix: TrackedPosix };
  #operations?: OperationLog;
  #script?: { name: string; channel: Channel; descriptors: Descriptors; served: Promise<unknown> };
  #hasServed = false;
  #temporaryFolder?: string;

  private constructor({ spec, machine, ask, shared }: ServedRunOptions, folderLock: number) {
    const ended = Promise.withResolvers<void>();
    this.ended = ended.promise;
    this.#open.defer(ended.resolve);
    this.#open.defer(() => localPosix.close(folderLock));

    this.spec = spec;
    this.#ask = ask;
    this.#shared = shared;
    this.#lastAliveAt = Number(localPosix.fstat(folderLock).mtime) / 1e6;
    this.#machine = machine;

    const log = this.#open.use(new ChangeLog(this.#logFile(CHANGE_LOG)!, spec.runInfo));
    this.#tracker = new ChangeTracker(this.#machine, log, spec.limits, this.#isByCommand);
    if (!spec.isRemote && spec.mode !== "offline") this.#open.use(shared.writers.join(this.#tracker));
    this.#tracked = trackedPosix(this.#tracker);
    this.#trackCheckpoint(this.#logFile(CHECKPOINT_LOG, { create: false }));

    const beat = () => ignoreErrno("any", () => localPosix.utime(spec.folder, "0", `${Date.now()}000000`));
    if (spec.limits.isAtomic && spec.mode !== "offline") {
      this.#open.adopt(setInterval(beat, HEARTBEAT_MS), clearInterval);
    }
  }

  /** Waits for the process that served the run before. If its host was killed, that may still be cleaning up. */
  static async begin(options: ServedRunOptions): Promise<ServedRun> {
    const folder = localPosix.open(localPosix.realPath(options.spec.folder), { read: true, folder: true }, 0);

    while (!await ignoreErrno(["EAGAIN"], () => (localPosix.lockFile(folder, "exclusive"), true))) {
      await sleep(FOLDER_LOCK_RETRY_MS);
    }
    return new ServedRun(options, folder);
  }

  async attach(name: string, pid: number, temporaryFolder: string | undefined): Promise<void> {
    const descriptors = this.#shared.kept.get(name)?.descriptors ?? new Descriptors();
    this.#shared.kept.delete(name);
    await this.#adopt(this.#tracked, descriptors);

    this.#temporaryFolder = temporaryFolder;

    const channel = new Channel(this.#shared.channels, name, pid);
    const session = new Session({
      spec: this.spec,
      channel,
      descriptors,
      log: this.#operationLog(),
      changes: this.#tracker.log,
      errors: this.#errors,
      posix: () => this.#checkpoint?.posix ?? this.#tracked,
      isOwn: (path) => this.#isOwn(path),
      judge: async (id, judge) => {
        const grant = await this.#ask({ judge, id }) as FileGrant;
        if (judge.action === "remove_own") await this.#tracker.trackAsCreated(realOf(judge));
        return grant;
      },
    });

    const stop = ({ code, message }: ToolError) => this.#ask({ stop: { code, message } }).catch(() => {});
    this.#script = { name, channel, descriptors, served: session.serve().catch(stop) };
    this.#hasServed = true;
  }

  async detach(keep: boolean): Promise<void> {
    if (!this.#script) return;
    const { name, channel, descriptors, served } = this.#script;

    channel[Symbol.dispose]();
    await served;
    this.#script = undefined;

    const close = () => descriptors.closeAll(this.#machine);
    if (keep) this.#shared.kept.set(name, { descriptors, close });
    else await close();
    await this.#checkpoint?.posix.release();
    await this.#tracked.release();
  }

  async mustStay(): Promise<boolean> {
    if (!this.#script) return false;
    return !this.#operationLog().isComplete || !await canReopen(this.#machine, this.#script.descriptors);
  }

  prepareToReplace(path: string): Promise<string[]> {
    return this.#tracker.prepareToReplace(path);
  }

  async recordResult(paths: string[]): Promise<void> {
    for (const path of paths) await this.#tracker.recordResult(path);
  }

  recordNative(change: NativeChange): Promise<void> {
    return recordNativeChange(this.#tracker, change, this.spec.isRemote ? undefined : this.#shared.writers);
  }

  noteCommand(): void {
    this.#tracker.noteCommand();
  }

  takeSnapshot(): Promise<void> {
    return takeSnapshot(this.#tracker, this.#isPrivate);
  }

  async checkpoint(): Promise<number> {
    const earlier = this.#checkpoint;
    await ignoreErrno(["ENOENT"], () => localPosix.unlink(join(this.spec.folder, CHECKPOINT_LOG)));

    const { count } = this.#operationLog();
    this.#trackCheckpoint(this.#logFile(CHECKPOINT_LOG));
    if (this.#script) await this.#adopt(this.#checkpoint!.posix, this.#script.descriptors);
    await earlier?.posix.release();
    return count;
  }

  async rewind(operations: number): Promise<void> {
    if (!this.#checkpoint) throw cannotResume("the record of what it went on to do to its files is gone");

    const outcome = await undo(this.#tracked, this.#checkpoint.log, { onConflict: "refuse", isExact: true });
    const [failure] = [...outcome.conflicts, ...outcome.not_restored];
    if (failure) throw cannotResume(`${failure.path} cannot be taken back to that call, as ${failure.reason}`);

    this.#operationLog().cutTo(operations);
    await this.checkpoint();
  }

  async summarize(then: "keep" | "roll back" | "recover"): Promise<FilesSummary> {
    const { log, changes } = this.#tracker;
    let notRestored: FilesSummary["notRestored"] = [];

    // A change that was under way at the kill was never recorded, and must not be taken for another program's.
    if (then === "recover") this.noteCommand();
    if (!changes.isUndone) await summarize(this.#tracker, this.#isPrivate);
    let left = changes.remaining();

    if (then !== "keep") {
      const endedAt = then === "recover" ? this.#lastAliveAt + HEARTBEAT_MARGIN_MS : undefined;
      notRestored = (await undo(this.#machine, log, { onConflict: "skip", endedAt })).not_restored;
      left = left.filter(({ path }) => notRestored.some((other) => other.path === path));
      if (changes.isUndone) log.record(["rolled back"]);
    }

    await ignoreErrno("any", () => log.compactAtEnd());
    return { changes: left, notRestored, errors: this.#errors.list() };
  }

  listChanges(): FilesSummary {
    return { changes: this.#tracker.changes.remaining(), notRestored: [] };
  }

  async changedFiles(): Promise<ReturnType<RunCalls["changedFiles"]>> {
    const { log, changes } = this.#tracker;
    return { files: await changedFiles(this.#machine, log), isUndone: changes.isUndone };
  }

  undo(force: boolean): ReturnType<typeof undo> {
    return undo(this.#machine, this.#tracker.log, { onConflict: force ? "overwrite" : "refuse" });
  }

  end(): void {
    using _open = this.#open;
    this.#script?.channel[Symbol.dispose]();
    this.#operations?.close(this.#hasServed && this.spec.mode !== "offline");
  }

  #operationLog(): OperationLog {
    return this.#operations ??= new OperationLog(this.#logFile(OPERATION_LOG, { create: false }));
  }

  #logFile(name: string, { create = true } = {}): LogFile | undefined {
    try {
      return new LogFile(join(this.spec.folder, name), { create, isDurable: this.spec.isDurable });
    } catch (error) {
      if (!create && error instanceof PosixError && error.code === "ENOENT") return undefined;
      throw error;
    }
  }

  #trackCheckpoint(file: LogFile | undefined): void {
    if (!file) return;

    const log = this.#open.use(new ChangeLog(file, this.spec.runInfo));
    const limits = { ...this.spec.limits, isAtomic: false };
    this.#checkpoint = { log, posix: trackedPosix(new ChangeTracker(this.#tracked, log, limits, () => false)) };
  }

  async #adopt(posix: TrackedPosix, descriptors: Descriptors): Promise<void> {
    for (const { fd, path, flags } of descriptors.open.values()) {
      if (fd !== undefined) await posix.adopt(fd, path, flags);
    }
  }

  #isPrivate = (path: string): boolean => this.spec.privatePaths.some((ours) => isWithin(path, ours));

  /** This holds only in temporary folders. Elsewhere, a new file may have replaced an older one, as with `sed -i`. */
  #isByCommand = (path: string, stat: Stat): boolean => {
    const { workspace, temporaryRoots } = this.spec.runInfo;
    const isTemporary = !isWithin(path, workspace) && temporaryRoots.some((root) => isWithin(path, root));

    return isTemporary && (stat.birthtime === "0" ? this.#isInTemporaryFolder(path) : this.#isCreatedDuringRun(stat));
  };

  /** Whether the run made it: itself, or by a command. */
  async #isOwn(path: string): Promise<boolean> {
    const { byIdentity, paths } = this.#tracker.changes;
    const stat = await lstatIfPresent(this.#machine, path);
    const file = stat && byIdentity.get(identityOf(stat));
    if (!stat || this.#isCreatedDuringRun(stat) || (file && !file.isOriginal)) return true;

    const wasMovedHere = file !== undefined && paths.get(path)?.before !== file;
    return this.#isInTemporaryFolder(path) && !wasMovedHere;
  }

  #isCreatedDuringRun({ birthtime }: Stat): boolean {
    return Number(birthtime) / 1e6 > this.spec.runInfo.startedAt;
  }

  #isInTemporaryFolder(path: string): boolean {
    return this.#temporaryFolder !== undefined && isWithin(path, this.#temporaryFolder);
  }
}
