import { setTimeout as sleep } from "node:timers/promises";
import { ToolError } from "../../../../runtime/lib/errors.ts";
import { decodeHeader, HEADER_BYTES, Kind } from "../../../../runtime/process/frames.ts";
import {
  decodeMessage,
  encodeMessage,
  type FileOperations,
  type Stat,
} from "../../../../runtime/sandbox/file_protocol.ts";
import { identityOf, ignoreErrno, type Posix } from "../posix/posix.ts";
import type { Descriptor, Descriptors, Stamp } from "./descriptors.ts";
import type { OperationLog, Recorded } from "./operation_log.ts";
import type { PastContents } from "./past_contents.ts";
import type { PathAuthorizer } from "./path_authorizer.ts";
import type { Request } from "./request.ts";

/** Stops the run. The script does not see this error, because it could catch it. */
export class StopError extends ToolError {}

export function cannotResume(why: string): StopError {
  return new StopError("failed", `The run cannot go on: ${why}. Nothing was repeated. Start a new run.`);
}

/** Answers a script that is being run again from the log, and touches no file. */
export class Replay implements Disposable {
  readonly #recorded: Iterator<Recorded, undefined>;
  readonly #descriptors: Descriptors;
  readonly #past: PastContents;
  #next?: Recorded;

  constructor(log: OperationLog, descriptors: Descriptors, past: PastContents) {
    this.#recorded = log.read();
    this.#descriptors = descriptors;
    this.#past = past;
    this.#next = this.#recorded.next().value;
  }

  /** Whether every recorded reply has been given. */
  get isOver(): boolean {
    return !this.#next?.reply && !this.#next?.digest;
  }

  /** Whether the next operation began in the earlier attempt, and may or may not have taken effect. */
  get endsWithUnknownOutcome(): boolean {
    return this.isOver && this.#next !== undefined;
  }

  async answer(request: Request, input: Uint8Array, checksum: number): Promise<Uint8Array> {
    const { reply, digest, stamp, checksum: expected } = this.#next!;
    if (checksum !== expected) {
      const file = typeof request[1] === "string" ? request[1] : this.#descriptors.open.get(request[1])?.path;
      throw cannotResume(`it diverged from its journal, at a file operation (${request[0]} of ${file})`);
    }
    this.#next = this.#recorded.next().value;

    if (digest && request[0] === "read") {
      const file = this.#descriptors.open.get(request[1])!;
      const bytes = await this.#past.read(file, request[2], digest);
      if (bytes) return encodeMessage(Kind.reply, null, bytes);

      throw cannotResume(
        `${file.path} has changed since the run read it, and it read too much for the journal to keep`,
      );
    }

    const { kind, id } = decodeHeader(reply!);
    const { value } = decodeMessage({ kind, id, payload: reply!.subarray(HEADER_BYTES) });
    if (kind === Kind.reply || request[0] === "close") this.#descriptors.note(request, value);
    if (kind === Kind.reply) await this.#noteChange(request, input, value);
    if (stamp) this.#descriptors.stamp(Number(request[1]), stamp);
    return reply!;
  }

  [Symbol.dispose](): void {
    this.#past[Symbol.dispose]();
  }

  async #noteChange(request: Request, input: Uint8Array, value: unknown): Promise<void> {
    const file = this.#descriptors.open.get(Number(request[1]));
    if (!file) return;

    if (request[0] === "open") {
      const { stat } = value as ReturnType<FileOperations["open"]>;
      if (stat.size === 0) this.#past.truncate(file, 0);
    } else if (request[0] === "truncate") {
      this.#past.truncate(file, request[2]);
    } else if (request[0] === "write") {
      const [count, end] = value as ReturnType<FileOperations["write"]>;
      await this.#past.write(file, end - count, input.subarray(0, count));
    } else if (request[0] === "storeMapping") {
      let at = 0;
      for (const [position, length] of request[2]) {
        await this.#past.write(file, position, input.subarray(at, at += length));
      }
    }
  }
}

const LOCK_WAIT_MS = 5000;
const LOCK_RETRY_MS = 20;

const [READ, WRITE] = [4, 2];

/**
 * Reopens a resumed script's files, and takes its locks again. A file that was removed or replaced stays closed, and
 * stops the run only if the script uses it. If the script held a lock, its work depends on what it saw under that lock,
 * so every file that it used must be unchanged.
 */
export async function reopen(posix: Posix, descriptors: Descriptors, access: PathAuthorizer): Promise<void> {
  for (const descriptor of descriptors.open.values()) {
    const { path, flags: { read, write, append, folder } } = descriptor;

    // Whoever resumes a run may have fewer tools than it had.
    await access.path(write ? (read ? "edit" : "write") : folder ? "list" : "open", path, "link");
    if (!await isStillThere(posix, descriptors, descriptor)) continue;
    descriptor.fd = await ignoreErrno("any", () => posix.open(path, { read, write, append, folder }, 0));
  }
  if (!descriptors.holdsLocks) return;

  for (const { fd, path, fileLock } of descriptors.open.values()) {
    if (fd === undefined) throw changedUnderLock(path);
    if (fileLock !== "none") await takeLock(path, () => posix.lockFile(fd, fileLock));
  }
  for (const { holder, locks } of descriptors.rangeLocks.values()) {
    for (const lock of locks) await takeLock(holder.path, () => posix.lockRange(holder.fd!, lock));
  }
  for (const { path, stamp } of descriptors.stamps.values()) {
    if (!hasStamp(await ignoreErrno("any", () => posix.lstat(path)), stamp)) throw changedUnderLock(path);
  }
}

/** Whether a run could be stopped now, and be given back all that it has open. */
export async function canReopen(posix: Posix, descriptors: Descriptors): Promise<boolean> {
  if (descriptors.holdsLocks) return false;

  for (const descriptor of descriptors.open.values()) {
    const { path, flags } = descriptor;
    const mayOpen = async () => {
      await posix.access(path, (flags.read ? READ : 0) | (flags.write ? WRITE : 0));
      return true;
    };
    if (!await isStillThere(posix, descriptors, descriptor) || !await ignoreErrno("any", mayOpen)) return false;
  }
  return true;
}

/** A file that has been restored from undo data is a new one, with the old size and time. */
async function isStillThere(posix: Posix, { stamps }: Descriptors, { path, identity }: Descriptor): Promise<boolean> {
  const stat = await ignoreErrno("any", () => posix.lstat(path));
  return stat !== undefined && (identityOf(stat) === identity || hasStamp(stat, stamps.get(identity)?.stamp));
}

function hasStamp(stat: Stat | undefined, stamp: Stamp | undefined): boolean {
  return stat !== undefined && stat.size === stamp?.[0] && stat.mtime === stamp[1];
}

async function takeLock(path: string, take: () => unknown): Promise<void> {
  for (let waited = 0; waited < LOCK_WAIT_MS; waited += LOCK_RETRY_MS) {
    if (await ignoreErrno(["EAGAIN", "EACCES"], async () => (await take(), true))) return;
    await sleep(LOCK_RETRY_MS);
  }
  throw cannotResume(`it held a lock on ${path} when it stopped, and another program now has that`);
}

function changedUnderLock(path: string): Error {
  return cannotResume(`it stopped while it held a lock, and ${path} has changed since`);
}
