import { crc32 } from "node:zlib";
import { messageOf, ToolError } from "../../../../runtime/lib/errors.ts";
import { type FileAccess, type FileGrant, FIRST_FILE_ACCESS_ID } from "../../../../runtime/policy/file_access.ts";
import { type Frame, Kind } from "../../../../runtime/process/frames.ts";
import {
  decodeMessage,
  encodeMessage,
  type FileFailure,
  MAX_REQUEST_BYTES,
} from "../../../../runtime/sandbox/file_protocol.ts";
import type { ChangeLog } from "../changes/change_log.ts";
import { ignoreErrno, type Posix, PosixError } from "../posix/posix.ts";
import { CancelledError, type RunSpec } from "../process/protocol.ts";
import type { Channel } from "./channel.ts";
import type { OperationContext } from "./context.ts";
import { DESCRIPTOR_OPERATIONS } from "./descriptor_operations.ts";
import type { Descriptors, Stamp } from "./descriptors.ts";
import type { OperationLog } from "./operation_log.ts";
import { PastContents } from "./past_contents.ts";
import { PathAuthorizer } from "./path_authorizer.ts";
import type { PathErrors } from "./path_errors.ts";
import { PATH_OPERATIONS } from "./path_operations.ts";
import { isRequest, type Request } from "./request.ts";
import { cannotResume, reopen, Replay, StopError } from "./resume.ts";

const OPERATIONS = { ...PATH_OPERATIONS, ...DESCRIPTOR_OPERATIONS };

/** After these, the file's size and time are recorded, so that a resume can tell whether it has changed. */
const STAMPED = new Set(["write", "truncate", "storeMapping", "lockFile", "lockRange"]);

const LARGE_READ_BYTES = 16 * 1024;

const ERRNO_OF_CODE: Record<string, string> = { denied: "EACCES", not_enabled: "EACCES", invalid_arguments: "EINVAL" };

export interface SessionOptions {
  spec: RunSpec;
  channel: Channel;
  descriptors: Descriptors;
  log: OperationLog;
  changes: ChangeLog;
  errors: PathErrors;
  /** The machine's files, with changes tracked. It is called for each operation, since a checkpoint replaces it. */
  posix(): Posix;
  isOwn(path: string): Promise<boolean>;
  judge(id: number, access: FileAccess): Promise<FileGrant>;
}

/** Serves the file operations of one attempt at a run: from the log as far as that goes, and then for real. */
export class Session {
  readonly #options: SessionOptions;
  readonly #access: PathAuthorizer;
  #replay?: Replay;
  #isOutcomeUnknown = false;
  /** Reused, as fresh memory costs a page fault for every 4 KiB. */
  #largeReply?: Uint8Array;
  /** Counts from 1, over all attempts. */
  #number = 0;

  constructor(options: SessionOptions) {
    const { spec, log, descriptors, changes } = this.#options = options;

    this.#access = new PathAuthorizer({
      posix: options.posix(),
      openPaths: spec.openPaths,
      isLocal: !spec.isRemote,
      judge: (access) => options.judge(FIRST_FILE_ACCESS_ID + this.#number, access),
    });
    this.#replay = new Replay(log, descriptors, new PastContents(options.posix(), changes, spec.folder, log.digested));
  }

  /** Resolves when the channel is closed. Rejects with a `ToolError` if the run must be stopped. */
  async serve(): Promise<void> {
    const { channel, log } = this.#options;
    using _replay = this.#replay;

    try {
      if (!log.isComplete) throw cannotResume("the record of its file operations was too large to keep, or is gone");
      if (this.#replay!.isOver) this.#endReplay();

      for (let frame; (frame = await channel.receive());) await channel.send(await this.#answer(frame));
    } catch (error) {
      if (error instanceof CancelledError) return;
      if (error instanceof ToolError) throw error;
      throw new ToolError("failed", `The script's file operations could not be served: ${messageOf(error)}`);
    }
  }

  async #answer(frame: Frame): Promise<Uint8Array> {
    const { value: request, bytes } = decodeMessage(frame);
    if (!isRequest(request, bytes)) throw new Error("the sandbox broke the protocol");

    const checksum = crc32(frame.payload);
    this.#number++;
    if (!this.#replay) return await this.#perform(request, bytes, checksum);

    const { spec, descriptors } = this.#options;
    const reply = await this.#replay.answer(request, bytes, checksum);
    if (!this.#replay.isOver) return reply;

    // Locks are taken again at once, as the script may rely on them before it next touches a file.
    this.#endReplay();
    if (spec.mode !== "offline") await reopen(this.#options.posix(), descriptors, this.#access);
    return reply;
  }

  #endReplay(): void {
    using replay = this.#replay;
    this.#isOutcomeUnknown = replay!.endsWithUnknownOutcome;
    this.#replay = undefined;
  }

  async #perform(request: Request, input: Uint8Array, checksum: number): Promise<Uint8Array> {
    const { spec, log, descriptors, errors, isOwn } = this.#options;
    const [name, ...args] = request;
    const descriptor = typeof args[0] === "number" && name !== "umask" ? descriptors.open.get(args[0]) : undefined;
    this.#checkMayAct(request, descriptor?.path ?? args.findLast((arg) => typeof arg === "string"));

    if (descriptor && descriptor.fd === undefined && name !== "close") {
      throw cannotResume(`it had ${descriptor.path} open, which has since been moved, removed or replaced`);
    }

    const context: OperationContext = {
      posix: this.#options.posix(),
      access: this.#access,
      descriptors,
      input,
      isOwn,
      hasRules: spec.hasRules,
      beforeChange: (kind) => log.beforeChange(checksum, kind === "repeatable"),
    };

    let reply: Uint8Array;
    try {
      const operation = OPERATIONS[name] as (context: OperationContext, ...args: unknown[]) => Promise<unknown>;
      const value = await operation(context, ...args) ?? null;

      descriptors.note(request, value, context.fd);
      errors.noteSuccess(request, descriptor?.path);
      const isLarge = name === "read" && context.output!.length > LARGE_READ_BYTES;
      const target = isLarge ? this.#largeReply ??= new Uint8Array(MAX_REQUEST_BYTES) : undefined;
      reply = encodeMessage(Kind.reply, value, context.output, target);
    } catch (error) {
      if (name === "close") descriptors.note(request, null);
      const failure = failureOf(error);
      errors.noteFailure(request, failure, descriptor?.path);
      reply = encodeMessage(Kind.failure, failure);
    }

    if (name === "read" && context.output) log.addRead(checksum, reply, descriptor!.identity, context.output);
    else log.addReply(checksum, reply, descriptor && await this.#stamp(request, context.posix, descriptor.fd));
    return reply;
  }

  #checkMayAct([name]: Request, path: unknown): void {
    const { mode } = this.#options.spec;
    const what = `a file operation (${name} of ${path})`;

    if (mode === "offline") throw new StopError("failed", `The journal ends here: it has no answer to ${what}.`);
    if (this.#isOutcomeUnknown && mode !== "retry") {
      throw new StopError(
        "outcome_unknown",
        `The run stopped while ${what} was under way, so it may or may not have had its effect. ` +
          "Check whether it did; to make it again, resume the run with retry.",
      );
    }
    this.#isOutcomeUnknown = false;
  }

  async #stamp([name, handle, how]: Request, posix: Posix, fd: number | undefined): Promise<Stamp | undefined> {
    const isUnlock = how === "none" || (Array.isArray(how) && how[0] === "none");
    if (!STAMPED.has(name) || isUnlock || fd === undefined) return undefined;

    const stat = await ignoreErrno("any", () => posix.fstat(fd)).catch(() => undefined);
    const stamp: Stamp | undefined = stat && [stat.size, stat.mtime];
    if (stamp) this.#options.descriptors.stamp(Number(handle), stamp);
    return stamp;
  }
}

function failureOf(error: unknown): FileFailure {
  if (error instanceof PosixError) {
    return {
      errno: error.code,
      refusal: error.reason === undefined ? undefined : { code: "failed", message: error.reason },
    };
  }
  if (!(error instanceof ToolError) || error instanceof StopError) throw error;
  if (error.code === "not_found") return { errno: "ENOENT" };

  return { errno: ERRNO_OF_CODE[error.code] ?? "EIO", refusal: { code: error.code, message: error.message } };
}
