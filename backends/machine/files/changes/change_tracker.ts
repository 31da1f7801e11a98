import { dirname } from "node:path";
import { MIB } from "../../../../runtime/lib/limits.ts";
import { isWithin } from "../../../../runtime/lib/paths.ts";
import { MAX_TRANSFER_BYTES, type Stat } from "../../../../runtime/sandbox/file_protocol.ts";
import {
  identityOf,
  ignoreErrno,
  isFile,
  isLink,
  lstatIfPresent,
  openFile,
  pathsBelow,
  type Posix,
  PosixError,
} from "../posix/posix.ts";
import type { ChangeLog } from "./change_log.ts";
import {
  BLOCK_BYTES,
  type ChangeSet,
  differs,
  type FileState,
  isUntouched,
  isWhole,
  stateOf,
  type TrackedFile,
} from "./change_set.ts";

/**
 * A file up to this size is backed up whole on its first change, so it can be restored even if other programs edit it.
 */
export const SMALL_FILE_BYTES = 256 * 1024;

/** The largest share of a run's undo budget that one file may use. */
const MAX_SHARE_PER_FILE = 1 / 4;

export const NOT_SAVED = "it was changed before a copy could be made";

export interface UndoLimits {
  maxBytes: number;
  /** Back up whole files, and reject a change that could not be undone. */
  isAtomic: boolean;
}

/** Where a file's content can be read: a descriptor or a path. */
export type Source = number | string;

/** Records what paths and files were before a run changes them, and what they become. Paths are real paths. */
export class ChangeTracker {
  readonly posix: Posix;
  readonly log: ChangeLog;
  readonly changes: ChangeSet;
  readonly limits: UndoLimits;
  /** Awaited before the run writes to a path. */
  beforeWrite?: (path: string) => Promise<void> | undefined;

  readonly #isByCommand: (path: string, stat: Stat) => boolean;
  #commands = 0;
  /** How many commands had started when each file or path was last looked at. */
  readonly #commandsWhenSeen = new Map<TrackedFile | string, number>();

  /** `isByCommand` tells a file that one of the run's commands has made from one that was there before. */
  constructor(posix: Posix, log: ChangeLog, limits: UndoLimits, isByCommand: (path: string, stat: Stat) => boolean) {
    this.#isByCommand = isByCommand;
    this.posix = posix;
    this.log = log;
    this.changes = log.changes;
    this.limits = limits;
  }

  /** Records that the run started a command, which may be the cause of any untracked change from now on. */
  noteCommand(): void {
    this.#commands++;
  }

  /** Call this before changing a path. It records the path's current state, and returns the file that is there. */
  async observe(path: string, lstat = lstatIfPresent): Promise<TrackedFile | null> {
    const stat = await lstat(this.posix, path);
    const { paths, hasSnapshot, runInfo } = this.changes;
    const isClaimed = this.changes.claimed.has(path);

    const known = paths.get(path);
    const isReplaced = known?.after?.identity !== (stat && identityOf(stat));
    if (known && isReplaced && isUntouched(known) && !hasSnapshot && !isClaimed) this.log.record(["forgotten", path]);

    const isNew = hasSnapshot && isWithin(path, runInfo.workspace);
    const isByCommand = !paths.has(path) && stat !== undefined && (isNew || this.#isByCommand(path, stat));
    if (isByCommand) this.setPath(path, null);
    const isFirstSight = !paths.has(path);

    let file = stat && this.changes.byIdentity.get(identityOf(stat));
    if (stat && file) this.check(file, stat, isClaimed);
    else if (stat) {
      file = await this.#add(path, stat, isFirstSight);
      // A command has moved it here from a path that is not tracked, so an undo would remove its only copy.
      const mayBeMoved = !isFirstSight && (!isClaimed || this.#commands > 0);
      if (mayBeMoved && isFile(stat) && stat.nlink === 1 && this.#isOlderThanRun(stat)) {
        this.log.record(["foreign", file.id]);
      }
    }

    const isExplained = isFirstSight || isByCommand || isClaimed;
    if (file && !isExplained && paths.get(path)!.after !== file) this.#attributeChange(file, path);
    this.setPath(path, file ?? null);
    return file ?? null;
  }

  /** Records what the run itself has just put at a path, or that it has left nothing there. */
  async recordResult(path: string, opened?: Stat): Promise<TrackedFile | null> {
    const stat = opened ?? await lstatIfPresent(this.posix, path);
    const before = this.changes.paths.get(path)?.after;

    if (stat && before?.identity === identityOf(stat)) {
      if (differs(stateOf(before), stat)) this.changed(before, stat);
      return before;
    }

    const file = stat ? await this.#add(path, stat, false) : null;
    this.setPath(path, file);
    return file;
  }

  setPath(path: string, file: TrackedFile | null): void {
    this.#commandsWhenSeen.set(path, this.#commands);
    if (this.changes.paths.get(path)?.after !== file) this.log.record(["path", path, file?.id ?? null]);
  }

  changed(file: TrackedFile, stat: Stat): void {
    this.log.record(["changed", file.id, stateIn(stat)]);
  }

  /** Call this after removing one of a file's names. After the last, the system may reuse its identity. */
  unlinked(file: TrackedFile, links: number): void {
    this.#commandsWhenSeen.delete(file);
    if (links <= 1) this.log.record(["removed", file.id]);
  }

  /** Notices whether something else has changed a file since it was last looked at. */
  check(file: TrackedFile, stat: Stat, isClaimed = false): void {
    const last = stateOf(file);
    const isOwn = isClaimed || this.changes.hasSnapshot;

    const isOnlyOpened = file.isOriginal && !file.last && file.blocks.size === 0 && !isOwn;
    if (isOnlyOpened && differs(last, stat)) return this.log.record(["rebased", file.id, stateIn(stat)]);

    // A command may put a file's time back, as `cp -p` does. With a copy, the contents can be compared at the end.
    if (differs(last, stat) || (isOwn && isFile(stat) && last.ctime !== stat.ctime)) {
      if (!isOwn) this.#attributeChange(file, file);
      const isWritten = last.size !== stat.size || last.mtime !== stat.mtime;
      if (isWritten && file.isOriginal && !isWhole(file)) {
        this.#markLost(file, isClaimed ? NOT_SAVED : "another program changed it during the run");
      }
      this.changed(file, stat);
    }
    this.#commandsWhenSeen.set(file, this.#commands);
  }

  /** Backs up the original content of a range that is about to be overwritten or removed. */
  async backUp(file: TrackedFile | null, source: Source, start = 0, end = Infinity): Promise<void> {
    if (!file?.isOriginal || !isFile(file.first) || file.lost || isWhole(file)) return;

    const { size } = file.first;
    const keepsAll = this.limits.isAtomic || size <= SMALL_FILE_BYTES;
    const ranges = keepsAll ? missingRanges(file, 0, size) : missingRanges(file, start, Math.min(end, size));
    if (ranges.length === 0) return;

    const failure = this.#checkBudget(file, ranges) ?? await this.#copy(file, source, ranges);
    if (failure) this.#markLost(file, failure);
    if (failure && this.limits.isAtomic) {
      throw new PosixError("EFBIG", `The run is atomic, and this change could not be undone: ${failure}.`);
    }
    this.log.file.commit();
  }

  /** For a file that is only being moved. Its content stays on the disk, so the backup is optional. */
  async backUpIfSmall(file: TrackedFile | null, path: string): Promise<void> {
    const size = file?.first.size ?? Infinity;
    const hasRoom = this.changes.keptBytes + size <= this.limits.maxBytes * MAX_SHARE_PER_FILE;

    if (size > SMALL_FILE_BYTES || !hasRoom || !file?.isOriginal || !isFile(file.first) || file.lost) return;
    await this.#copy(file, path, missingRanges(file, 0, size));
  }

  /** Records that the run's commands made whatever is in a folder and is not tracked yet. */
  async trackAsCreated(folder: string): Promise<void> {
    const below = await Array.fromAsync(pathsBelow(this.posix, folder), ([path]) => path);

    for (const path of [folder, ...below].filter((path) => !this.changes.paths.has(path))) {
      this.setPath(path, null);
      await this.recordResult(path);
    }
  }

  /**
   * Call this before a file tool replaces or removes a path. It returns the paths to pass to `recordResult` afterwards.
   */
  async prepareToReplace(path: string): Promise<string[]> {
    await this.beforeWrite?.(path);
    const file = await this.observe(path);
    await this.backUp(file, path);

    const paths = [path];
    while (!file && !await lstatIfPresent(this.posix, dirname(paths[0]!))) {
      paths.unshift(dirname(paths[0]!));
      this.setPath(paths[0]!, null);
    }
    return paths;
  }

  async #add(path: string, stat: Stat, isOriginal: boolean): Promise<TrackedFile> {
    const target = isLink(stat) ? await this.posix.readlink(path) : undefined;
    const links = isOriginal && isFile(stat) && stat.nlink > 1 ? stat.nlink : undefined;
    const attributes = isOriginal ? this.posix.readAttributes?.(path) : undefined;
    const [id, identity, first] = [this.changes.lastId + 1, identityOf(stat), stateIn(stat)];

    this.log.record(["file", id, { identity, first, isOriginal, target, links, attributes }]);
    const file = this.changes.file(id);
    this.#commandsWhenSeen.set(file, this.#commands);
    return file;
  }

  #isOlderThanRun({ birthtime }: Stat): boolean {
    return birthtime !== "0" && Number(birthtime) / 1e6 < this.changes.runInfo.startedAt;
  }

  /** A change counts as the run's own if the run has started a command since the file or path was last checked. */
  #attributeChange(file: TrackedFile, lookedAt: TrackedFile | string): void {
    const isByCommand = this.changes.hasSnapshot || this.#commands > (this.#commandsWhenSeen.get(lookedAt) ?? 0);
    if (!isByCommand && !file.isForeign) this.log.record(["foreign", file.id]);
  }

  #markLost(file: TrackedFile, reason: string): void {
    if (!file.lost) this.log.record(["lost", file.id, reason]);
  }

  #checkBudget(file: TrackedFile, ranges: Range[]): string | undefined {
    const { maxBytes, isAtomic } = this.limits;
    const bytes = ranges.reduce((sum, [start, end]) => sum + end - start, 0);
    const setting = isAtomic ? "journal.max_size_mb" : "journal.max_undo_mb";

    if (!isAtomic && maxBytes > 0 && file.blocks.size * BLOCK_BYTES + bytes > maxBytes * MAX_SHARE_PER_FILE) {
      return `it was too large to keep (one file may take ${
        maxBytes * MAX_SHARE_PER_FILE / MIB
      } MB, a quarter of ${setting})`;
    }
    if (this.changes.keptBytes + bytes > maxBytes) {
      return `there was no room to keep it (a run may keep ${maxBytes / MIB} MB, by ${setting})`;
    }
  }

  /** Returns the reason if the copy fails. */
  async #copy(file: TrackedFile, source: Source, ranges: Range[]): Promise<string | undefined> {
    await using opened = typeof source === "string"
      ? await ignoreErrno("any", () => openFile(this.posix, source, { read: true }, 0))
      : undefined;
    const fd = typeof source === "string" ? opened?.fd : source;

    for (const [start, end] of ranges) {
      const bytes = fd === undefined
        ? undefined
        : await ignoreErrno("any", () => this.posix.read(fd, start, end - start));
      if (bytes?.length !== end - start) return "it could not be read";

      try {
        this.log.record(["content", file.id, start], bytes);
      } catch (error) {
        return `its copy could not be written to Talaria's home folder (${(error as PosixError).code})`;
      }
    }
  }
}

type Range = [start: number, end: number];

/** The blocks of a range that are not backed up yet, as ranges that fit one read. */
function missingRanges({ blocks, first: { size } }: TrackedFile, start: number, end: number): Range[] {
  const ranges: Range[] = [];

  for (let at = start - start % BLOCK_BYTES; start < end && at < end; at += BLOCK_BYTES) {
    if (blocks.has(at / BLOCK_BYTES)) continue;

    const [last, blockEnd] = [ranges.at(-1), Math.min(at + BLOCK_BYTES, size)];
    if (last?.[1] === at && at - last[0] < MAX_TRANSFER_BYTES) last[1] = blockEnd;
    else ranges.push([at, blockEnd]);
  }
  return ranges;
}

function stateIn({ mode, size, mtime, ctime, uid, gid }: Stat): FileState {
  return { mode, size, mtime, ctime, uid, gid };
}
