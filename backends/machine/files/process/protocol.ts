/** What the host and the file process say to each other about a run. */

import { type ErrorCode, ToolError } from "../../../../runtime/lib/errors.ts";
import type { FileAccess } from "../../../../runtime/policy/file_access.ts";
import type { FilesSummary, UndoOutcome } from "../../../../runtime/runs/file_service.ts";
import type { Place } from "../changes/change_set.ts";
import type { UndoLimits } from "../changes/change_tracker.ts";
import type { ChangedFile } from "../changes/contents.ts";
import type { FileBackend } from "../file_backend.ts";
import { type Posix, PosixError } from "../posix/posix.ts";

/** The name, in the run's folder, of the record of its file operations. The host creates it. */
export const OPERATION_LOG = "operations";

/** What the file tools ask. Bytes travel as base64. */
export type ToolRequest =
  & (
    | { method: "realPath" | "remove" | "removeStaleTempFiles" }
    | { method: "read"; range: Parameters<FileBackend["read"]>[1] }
    | { method: "write"; bytes: string; mode?: number }
    | { method: "list"; limits: Parameters<FileBackend["list"]>[1] }
  )
  & {
    path: string;
    /** Where the policy found that the path leads. */
    judged?: string;
    /** The run for which the change is to be recorded. */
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
  place: Place;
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

  /** These two come around a change that another process makes. */
  prepareToReplace(path: string): string[];
  settle(paths: string[]): void;
  noteCommand(): void;
  takeSnapshot(): void;

  /** Marks a moment that the script's files can be taken back to, and gives its count of operations. */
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

/** What the file process asks the host, for as long as its `begin` request lasts. Bytes travel as base64. */
export type HostQuestion =
  | { judge: FileAccess; id: number }
  | { posix: keyof Posix; args: unknown[] }
  | { stop: { code: ErrorCode; message: string } };

export type HostAnswer =
  | { value: unknown }
  | { errno: string; reason?: string }
  | { refusal: { code: ErrorCode; message: string } }
  | { isCancelled: true };

/** A call to the host was given up, as the run is stopping. Its operation counts as not made. */
export class CancelledError extends Error {}

/** In the file process. `ask` gives an answer's value, or throws. */
export function posixThroughHost(names: readonly string[], ask: (question: HostQuestion) => Promise<unknown>): Posix {
  const call = (name: string, ...args: unknown[]) => ask({ posix: name as keyof Posix, args });

  return {
    ...Object.fromEntries(names.map((name) => [name, call.bind(null, name)])) as unknown as Posix,
    read: async (...args) => Uint8Array.fromBase64(await call("read", ...args) as string),
    write: async (fd, position, bytes) => await call("write", fd, position, bytes.toBase64()) as number,
  };
}

/** In the host. */
export async function callPosix(posix: Posix, name: keyof Posix, args: unknown[]): Promise<unknown> {
  if (name === "write") return await posix.write(Number(args[0]), Number(args[1]), Uint8Array.fromBase64(`${args[2]}`));

  const value = await Reflect.apply(posix[name], posix, args);
  return value instanceof Uint8Array ? value.toBase64() : value;
}

export function answerOf(error: unknown): HostAnswer {
  if (error instanceof PosixError) return { errno: error.code, reason: error.reason };
  if (error instanceof CancelledError) return { isCancelled: true };

  const { code, message } = ToolError.from(error);
  return { refusal: { code, message } };
}

export function valueOf(answer: HostAnswer): unknown {
  if ("errno" in answer) throw new PosixError(answer.errno, answer.reason);
  if ("refusal" in answer) throw new ToolError(answer.refusal.code, answer.refusal.message);
  if ("isCancelled" in answer) throw new CancelledError();
  return answer.value;
}
