import { statfsSync } from "node:fs";
import { dirname } from "node:path";
import { messageOf, ToolError, unlessThrown } from "../../lib/errors.ts";

export type StoreFault = "full" | "locked" | "read_only" | "damaged" | "other";

/** How long a write waits for another process's. */
export const LOCK_WAIT_MS = 10_000;

/** With less free space than this, a failed write is blamed on a full disk. */
const NEARLY_FULL_BYTES = 64 * 1024;

/** Matched by message, because `node:sqlite` gives only some of its errors an SQLite code. */
const SQLITE_FAULTS: [RegExp, StoreFault][] = [
  [/^(database is locked|locking protocol)/, "locked"],
  [/^database or disk is full/, "full"],
  [/^attempt to write a readonly database/, "read_only"],
  [/^(database disk image is malformed|file is not a database|malformed database schema|fts5: corrupt)/, "damaged"],
  [/^(unsupported file format|vtable constructor failed)/, "damaged"],
  [/^(disk I\/O error|unable to open database file)/, "other"],
];

const EXPLANATIONS: Record<StoreFault, { state: string; hint: string }> = {
  full: {
    state: "is on a full disk",
    hint: "Make room on that disk. `talaria runs delete` and a lower journal.max_size_mb make the store smaller.",
  },
  locked: {
    state: "is locked by another process",
    hint: "Try again. If it stays locked, end the process that holds it, such as a sqlite3 shell or a backup.",
  },
  read_only: {
    state: "is read-only",
    hint: "Let this user write to that file, its -wal and -shm files and their folder, " +
      "or set TALARIA_HOME to another folder.",
  },
  damaged: {
    state: "is damaged",
    hint: "Stop Talaria, and restore that file from a backup, or move it and its -wal and -shm files away " +
      "to start with an empty store. `talaria doctor` checks the whole store.",
  },
  other: {
    state: "cannot be read or written",
    hint: "Check that this user may write to its folder, that no quota or limit on file size is reached, " +
      "and that the disk is sound.",
  },
};

/** The store could not be read or written. The message names the cause and the remedy. */
export class StoreError extends ToolError {
  readonly fault: StoreFault;

  constructor(fault: StoreFault, message: string, options?: ErrorOptions) {
    super("failed", message, options);
    this.fault = fault;
  }

  static of(fault: StoreFault, path: string, cause: unknown): StoreError {
    const { state, hint } = EXPLANATIONS[fault];
    return new StoreError(fault, `The store at ${path} ${state} (${messageOf(cause)}). ${hint}`, { cause });
  }
}

export function isLocked(error: unknown): error is StoreError {
  return error instanceof StoreError && error.fault === "locked";
}

/** Converts an error of the store's file or disk to a `StoreError`. Others, such as constraint errors, pass through. */
export function toStoreError(error: unknown, path: string): unknown {
  const fault = faultOf(error);
  if (fault === undefined) return error;

  return StoreError.of(fault === "other" ? faultOfFolder(dirname(path)) : fault, path, error);
}

/** The bytes available to this user on the folder's disk, or `Infinity` if that is unknown. */
export function freeBytesIn(folder: string): number {
  const space = unlessThrown(() => statfsSync(folder));
  return space ? space.bavail * space.bsize : Infinity;
}

function faultOf(error: unknown): StoreFault | undefined {
  if (!(error instanceof Error) || error instanceof ToolError) return undefined;
  const { code } = error as { code?: string };

  if (code === "ENOSPC" || code === "EDQUOT") return "full";
  if (code === "EROFS" || error instanceof Deno.errors.PermissionDenied) return "read_only";
  return SQLITE_FAULTS.find(([pattern]) => pattern.test(error.message))?.[1];
}

/** SQLite does not say why it could not create or grow one of its side files. */
function faultOfFolder(folder: string): StoreFault {
  try {
    Deno.removeSync(Deno.makeTempFileSync({ dir: folder, prefix: ".write-check-" }));
  } catch (error) {
    return faultOf(error) ?? "other";
  }
  return freeBytesIn(folder) < NEARLY_FULL_BYTES ? "full" : "other";
}
