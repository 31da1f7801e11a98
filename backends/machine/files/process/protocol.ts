/** The messages between the host and the file process. */

import { type ErrorCode, ToolError } from "../../../../runtime/lib/errors.ts";
import type { FileAccess } from "../../../../runtime/policy/file_access.ts";
import type { FilesSummary, NativeChange, UndoOutcome } from "../../../../runtime/runs/file_service.ts";
import type { RunInfo } from "../changes/change_set.ts";
import type { UndoLimits } from "../changes/change_tracker.ts";
import type { ChangedFile } from "../changes/contents.ts";
import type { FileBackend } from "../file_backend.ts";
import { type Posix, PosixError } from "../posix/posix.ts";

/** The name, in the run's folder, of the record of its file operations. The host creates it. */
export const OPERATION_LOG = "operations";

/** A request from the file tools. Bytes are sent as base64. */
export type ToolRequest =
  & (
    | { method: "realPath" | "remove" | "removeStaleTempFiles" }
    | { method: "read"; range: Parameters<FileBackend["read"]>[1] }
    | { method: "write"; bytes: string; mode?: number }
    | { method: "list"; limits: Parameters<FileBackend["list"]>[1] }
  )
  & {
    path: string;
    /** The real path that the policy checked. */
    checkedRealPath?: string;
    run?: string;
  };

export type FileRequest =
  | ToolRequest
  /** Lasts until the run's `end`. */
  | { method: "begin"; run: string; spec: RunSpec }
  | { method: "run"; run: string; call: RunCall }
  /** Closes the files of a kept interpreter. */
  | { method: "drop"; channel: string };

export interface RunSpec {
  /** The run's own folder in the journal. */
  folder: string;
  /** `retry` repeats an operation whose outcome is unknown. `offline` only answers from the record. */
  mode: "live" | "retry" | "offline";
  runInfo: RunInfo;
  /** Whether its files are on another machine, which the host reaches for it. */
  isRemote: boolean;
  limits: UndoLimits;
  /** Whether the record must survive a loss of power. */
  isDurable: boolean;
  /** The workspace, and the other folders in which it may work. */
  openPaths: readonly string[];
  /** Talaria's own files, which no snapshot holds. */
  privatePaths: readonly string[];
  hasRules: boolean;
}

/** What the host can ask about a run. Each is sent as `{ method: "run", run, call: [name, ...arguments] }`. */
export interface RunCalls {
  /** Serves a sandbox's pipes, until `detach`. */
  attach(channel: string, pid: number, temporaryFolder: string | undefined): void;
  /** With `keep`, the files stay open for the interpreter's next run. */
  detach(keep: boolean): void;
  /** Whether stopping the run now would lose a lock, or a file that could not be opened again. */
  mustStay(): boolean;

  /** These two are called before and after a change that another process makes. */
  prepareToReplace(path: string): string[];
  recordResult(paths: string[]): void;
  recordNative(change: NativeChange): void;
  noteCommand(): void;
  takeSnapshot(): void;

  /** Marks a point to which `rewind` can restore the script's files. Returns the number of operations so far. */
  checkpoint(): number;
  rewind(operations: number): void;

  /** Records how the run left its files. `recover` is a rollback that comes some time after the run was killed. */
  summarize(then: "keep" | "roll back" | "recover"): FilesSummary;
  listChanges(): FilesSummary;
  changedFiles(): { files: ChangedFile[]; isUndone: boolean };
  undo(force: boolean): UndoOutcome;
  /** Ends the `begin` request. */
  end(): void;
}

export type RunCall = { [Name in keyof RunCalls]: [Name, ...Parameters<RunCalls[Name]>] }[keyof RunCalls];

/** A request from the file process to the host, made while the run's `begin` is pending. Bytes are sent as base64. */
export type HostRequest =
  | { judge: FileAccess; id: number }
  | { posix: keyof Posix; args: unknown[] }
  | { stop: { code: ErrorCode; message: string } };

export type HostReply =
  | { value: unknown }
  | { errno: string; reason?: string }
  | { error: { code: ErrorCode; message: string } }
  | { isCancelled: true };

/** A request to the host was cancelled because the run is stopping. Its operation counts as not performed. */
export class CancelledError extends Error {}

/** A remote machine's files, as the file process sees them. Each call goes to the host, which has the connection. */
export function posixThroughHost(names: readonly string[], ask: (request: HostRequest) => Promise<unknown>): Posix {
  const call = (name: string, ...args: unknown[]) => ask({ posix: name as keyof Posix, args });

  return {
    ...Object.fromEntries(names.map((name) => [name, call.bind(null, name)])) as unknown as Posix,
    readAttributes: undefined,
    writeAttributes: undefined,
    read: async (...args) => Uint8Array.fromBase64(await call("read", ...args) as string),
    write: async (fd, position, bytes) => await call("write", fd, position, bytes.toBase64()) as number,
  };
}

/** The host's side of `posixThroughHost`. */
export async function callPosix(posix: Posix, name: keyof Posix, args: unknown[]): Promise<unknown> {
  if (name === "write") return await posix.write(Number(args[0]), Number(args[1]), Uint8Array.fromBase64(`${args[2]}`));

  const value = await Reflect.apply(posix[name]!, posix, args);
  return value instanceof Uint8Array ? value.toBase64() : value;
}

export function errorReply(error: unknown): HostReply {
  if (error instanceof PosixError) return { errno: error.code, reason: error.reason };
  if (error instanceof CancelledError) return { isCancelled: true };

  const { code, message } = ToolError.from(error);
  return { error: { code, message } };
}

export function unwrapReply(answer: HostReply): unknown {
  if ("errno" in answer) throw new PosixError(answer.errno, answer.reason);
  if ("error" in answer) throw new ToolError(answer.error.code, answer.error.message);
  if ("isCancelled" in answer) throw new CancelledError();
  return answer.value;
}
