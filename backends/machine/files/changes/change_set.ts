/** What a run did to files, as read from its change log. The log is a stored format: only add events and fields. */

import { relative } from "node:path";
import { isWithin } from "../../../../runtime/lib/paths.ts";
import type { FileChange } from "../../../../runtime/runs/file_changes.ts";
import { decodeMessage, type Stat } from "../../../../runtime/sandbox/file_protocol.ts";
import { type Attributes, isFolder, isSpecial } from "../posix/posix.ts";
import { framesIn, type ReadAt } from "../process/frame_file.ts";

/** The log's name in the run's folder. */
export const CHANGE_LOG = "changes";

/** A file's earlier content is kept in blocks of this size, so that a small change to a large file keeps little. */
export const BLOCK_BYTES = 4096;

export type FileState = Pick<Stat, "mode" | "size" | "mtime" | "ctime" | "uid" | "gid">;

export type ChangeEvent =
  /** Always the first. */
  | ["start", RunInfo]
  /** A file, folder or link is first seen. */
  | [
    "file",
    id: number,
    Pick<TrackedFile, "identity" | "first" | "isOriginal" | "target" | "links" | "attributes">,
  ]
  | ["changed", id: number, FileState]
  /**
   * Another program changed a file or a path that the run had only looked at. That does not count as the run's change.
   */
  | ["rebased", id: number, FileState]
  | ["forgotten", path: string]
  /** What a path now leads to. The first such event for a path says what it led to before the run. */
  | ["path", path: string, id: number | null]
  /** Followed by whole blocks of an original file, from this offset on. */
  | ["content", id: number, offset: number]
  /** Followed by the text that the run left in a file. */
  | ["result", id: number]
  | ["lost", id: number, reason: string]
  | ["foreign" | "unattributed" | "attributed" | "removed", id: number]
  /** From now on, a change at this path is the run's own, as a native script may have the file open; or no longer. */
  | ["claimed" | "released", path: string]
  /** The path holds what it held before the run, until the next change. */
  | ["same", path: string]
  /** Every path in the workspace has been recorded. */
  | ["snapshot"]
  /** The changes have been undone: on request, or because the run was atomic. */
  | ["undone" | "rolled back"];

export interface RunInfo {
  workspace: string;
  /** The system's folders for temporary files. */
  temporaryRoots: readonly string[];
  /** In milliseconds since 1970. In the log, it is when the run first started. */
  startedAt: number;
}

/** A range of the log. */
export interface Extent {
  position: number;
  length: number;
}

export interface TrackedFile {
  id: number;
  identity: string;
  /** Whether it was there before the run. */
  isOriginal: boolean;
  first: FileState;
  /** Absent until it changes. */
  last?: FileState;
  target?: string;
  /** How many hard links it had before the run, if it had several. */
  links?: number;
  attributes?: Attributes;
  /** The backed-up blocks of its original content, by block number. The other blocks are still in the file. */
  blocks: Map<number, Extent>;
  result?: Extent;
  /** Why its original content cannot be restored. */
  lost?: string;
  /** Whether something other than the run changed it while the run was under way. */
  isForeign?: boolean;
  /** Whether a change to it may be the run's or another program's, because the run announced none. */
  isUnattributed?: boolean;
}

export interface TrackedPath {
  before: TrackedFile | null;
  after: TrackedFile | null;
  /** The state of `after` when it was found to be the same as `before`. */
  sameAt?: FileState;
}

export class ChangeSet {
  runInfo: RunInfo = { workspace: "/", temporaryRoots: [], startedAt: 0 };
  readonly paths: Map<string, TrackedPath> = new Map();
  readonly claimed: Set<string> = new Set();
  /** The files that still exist. */
  readonly byIdentity: Map<string, TrackedFile> = new Map();
  lastId = 0;
  keptBytes = 0;
  hasSnapshot = false;
  isUndone = false;
  isRolledBack = false;

  readonly #files = new Map<number, TrackedFile>();

  static read(read: ReadAt, size: number): ChangeSet {
    const changes = new ChangeSet();

    for (const { kind, id, position, length } of framesIn(read, size)) {
      const { value } = decodeMessage<ChangeEvent>({ kind, id, payload: read(position, id) });
      changes.apply(value, { position: position + id, length: length - id });
    }
    return changes;
  }

  file(id: number): TrackedFile {
    return this.#files.get(id)!;
  }

  apply(event: ChangeEvent, bytes: Extent): void {
    switch (event[0]) {
      case "start":
        return void (this.runInfo = event[1]);
      case "file":
        return this.#add({ id: event[1], ...event[2], blocks: new Map() });
      case "changed":
        return void Object.assign(this.file(event[1]), { last: event[2], result: undefined });
      case "rebased":
        return void (this.file(event[1]).first = event[2]);
      case "forgotten":
        return void this.paths.delete(event[1]);
      case "path":
        return this.#setPath(event[1], event[2] === null ? null : this.file(event[2]));
      case "content":
        return this.#addBlocks(this.file(event[1]), event[2], bytes);
      case "result":
        return void (this.file(event[1]).result = bytes);
      case "lost":
        return void (this.file(event[1]).lost = event[2]);
      case "foreign":
        return void (this.file(event[1]).isForeign = true);
      case "unattributed":
      case "attributed":
        return void (this.file(event[1]).isUnattributed = event[0] === "unattributed");
      case "claimed":
        return void this.claimed.add(event[1]);
      case "released":
        return void this.claimed.delete(event[1]);
      case "removed":
        return void this.byIdentity.delete(this.file(event[1]).identity);
      case "same": {
        const tracked = this.paths.get(event[1])!;
        return void (tracked.sameAt = stateOf(tracked.after!));
      }
      case "snapshot":
        return void (this.hasSnapshot = true);
      case "undone":
        return void (this.isUndone = true);
      case "rolled back":
        return void (this.isRolledBack = true);
    }
  }

  /** Drops the files that no path leads to. A busy database leaves one behind with each commit. */
  forgetAllBut(files: ReadonlySet<TrackedFile>): void {
    for (const file of this.#files.values()) {
      if (files.has(file)) continue;

      this.#files.delete(file.id);
      if (this.byIdentity.get(file.identity) === file) this.byIdentity.delete(file.identity);
    }
  }

  /** The files that differ from before the run, in order of path. */
  list(): (FileChange & { realPath: string })[] {
    const changed = this.paths.entries().flatMap(([path, tracked]) => {
      const change = this.changeAt(path, tracked);
      return change ? [{ path: this.shown(path), change, realPath: path }] : [];
    });
    return [...changed].sort((a, b) => a.path < b.path ? -1 : 1);
  }

  /** The changes that a run's result lists. There are none after an atomic run is rolled back. */
  remaining(): FileChange[] {
    return this.isRolledBack ? [] : this.list().map(({ path, change }) => ({ path, change }));
  }

  changeAt(path: string, tracked: TrackedPath): FileChange["change"] | undefined {
    const [was, is] = [tracked.before, tracked.after].map((file) => file !== null && !isFolder(file.first));
    if (this.isWalIndex(path) || this.isTemporary(path)) return undefined;

    if (was && is) return isSame(tracked) ? undefined : "modified";
    return was ? "deleted" : is ? "created" : undefined;
  }

  /** Whether the run made it in a folder for temporary files. Those are neither listed nor undone. */
  isTemporary(path: string): boolean {
    const { workspace, temporaryRoots } = this.runInfo;
    return !this.paths.get(path)?.before && !isWithin(path, workspace) &&
      temporaryRoots.some((root) => isWithin(path, root));
  }

  /** SQLite's shared memory. Readers write to it too, and it is rebuilt when it is missing. */
  isWalIndex(path: string): boolean {
    return path.endsWith("-shm") && this.paths.has(path.replace(/shm$/, "wal"));
  }

  shown(path: string): string {
    const { workspace } = this.runInfo;
    return (isWithin(path, workspace) ? relative(workspace, path) || "." : path).toWellFormed();
  }

  locations(): Map<TrackedFile, string> {
    return new Map(this.paths.entries().flatMap(([path, { after }]) => after ? [[after, path] as const] : []));
  }

  #add(file: TrackedFile): void {
    this.lastId = Math.max(this.lastId, file.id);
    this.#files.set(file.id, file);
    this.byIdentity.set(file.identity, file);
  }

  #setPath(path: string, after: TrackedFile | null): void {
    const { before = after } = this.paths.get(path) ?? {};
    this.paths.set(path, { before, after });
  }

  #addBlocks(file: TrackedFile, offset: number, { position, length }: Extent): void {
    for (let at = 0; at < length; at += BLOCK_BYTES) {
      const block = { position: position + at, length: Math.min(BLOCK_BYTES, length - at) };
      file.blocks.getOrInsert((offset + at) / BLOCK_BYTES, block);
    }
    this.keptBytes += length;
  }
}

export function stateOf(file: TrackedFile): FileState {
  return file.last ?? file.first;
}

export function isUntouched({ before, after }: TrackedPath): boolean {
  return before === after && !after?.last;
}

export function isSame(tracked: TrackedPath): boolean {
  return isUntouched(tracked) || (tracked.after !== null && tracked.sameAt === stateOf(tracked.after));
}

/** Whether the log has all of the file's original content. */
export function isWhole({ first, blocks, target }: TrackedFile): boolean {
  return target !== undefined || isFolder(first) || blocks.size >= Math.ceil(first.size / BLOCK_BYTES);
}

/** Whether a file has been written, or has had its mode changed. A folder's or a pipe's time says only that it was used. */
export function differs(a: FileState, b: FileState): boolean {
  return a.mode !== b.mode || (!isFolder(a) && !isSpecial(a) && (a.size !== b.size || a.mtime !== b.mtime));
}
