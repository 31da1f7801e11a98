import { MIB } from "../../../../runtime/lib/limits.ts";
import { encodeMessage, MAX_TRANSFER_BYTES, NO_BYTES } from "../../../../runtime/sandbox/file_protocol.ts";
import type { LogFile } from "../process/log_file.ts";
import {
  BLOCK_BYTES,
  type ChangeEvent,
  ChangeSet,
  type Extent,
  isUntouched,
  type RunInfo,
  stateOf,
  type TrackedFile,
} from "./change_set.ts";

const EVENT = 1;

/** About what a path and its files take in a compacted log. */
const BYTES_PER_PATH = 600;

const MIN_WASTE_WHILE_RUNNING = 16 * MIB;
const MIN_WASTE_AT_END = 64 * 1024;

/** A `ChangeSet` and the log file that stores it. Each event is written before the change that it prepares for. */
export class ChangeLog implements Disposable {
  readonly changes: ChangeSet;
  readonly file: LogFile;

  constructor(file: LogFile, runInfo?: RunInfo) {
    this.file = file;
    this.changes = ChangeSet.read(file.read, file.size);
    if (runInfo && file.size === 0) this.record(["start", runInfo]);
  }

  record(event: ChangeEvent, bytes: Uint8Array = NO_BYTES): void {
    this.changes.apply(event, append(this.file, event, bytes));
  }

  read({ position, length }: Extent): Uint8Array {
    return this.file.read(position, length);
  }

  /** Whether so much of the log is out of date that it is time to compact it. */
  get isWasteful(): boolean {
    const { keptBytes, paths } = this.changes;
    return this.file.size > MIN_WASTE_WHILE_RUNNING + 2 * (keptBytes + paths.size * BYTES_PER_PATH);
  }

  /** Drops all that is not needed to show and to undo the run, such as the snapshot of files that it left alone. */
  compactAtEnd(): void {
    const { paths, claimed } = this.changes;
    claimed.clear();
    for (const [path, tracked] of paths) {
      if (isUntouched(tracked)) paths.delete(path);
    }

    const needed = this.#filesAtPaths().values().reduce(
      (bytes, { blocks, result }) => bytes + blocks.size * BLOCK_BYTES + (result?.length ?? 0),
      paths.size * BYTES_PER_PATH,
    );
    // Without the untouched paths, the snapshot can no longer tell a new file from an existing one.
    const hadSnapshot = this.changes.hasSnapshot;
    this.changes.hasSnapshot = false;
    if (hadSnapshot || this.file.size > needed + MIN_WASTE_AT_END) this.compact([]);
  }

  /** Rewrites the log from the current state. The files in `open` are kept even if no path leads to them. */
  compact(open: Iterable<TrackedFile>): void {
    const { changes } = this;
    const files = this.#filesAtPaths().union(new Set(open));
    const moves: [Extent, number][] = [];

    this.file.rewrite((temp) => {
      const copy = (event: ChangeEvent, extents: Extent[]) => {
        const bytes = new Uint8Array(extents.reduce((sum, { length }) => sum + length, 0));
        extents.forEach((extent, index) => bytes.set(this.read(extent), index * BLOCK_BYTES));

        const { position } = append(temp, event, bytes);
        extents.forEach((extent, index) => moves.push([extent, position + index * BLOCK_BYTES]));
      };

      append(temp, ["start", changes.runInfo]);
      for (const file of [...files].sort((a, b) => a.id - b.id)) {
        for (const event of this.#eventsOf(file)) append(temp, event);
        for (const [first, extents] of runsOf(file.blocks)) copy(["content", file.id, first * BLOCK_BYTES], extents);
        if (file.result) copy(["result", file.id], [file.result]);
      }
      for (const event of this.#pathEvents()) append(temp, event);
    });

    for (const [extent, position] of moves) extent.position = position;
    changes.forgetAllBut(files);
  }

  [Symbol.dispose](): void {
    this.file[Symbol.dispose]();
  }

  #filesAtPaths(): Set<TrackedFile> {
    return new Set(
      this.changes.paths.values().flatMap(({ before, after }) => [before, after].filter((file) => !!file)),
    );
  }

  *#eventsOf(file: TrackedFile): Generator<ChangeEvent> {
    const { id, identity, first, isOriginal, target, links, attributes } = file;
    const { last, lost, isForeign, isUnattributed } = file;

    yield ["file", id, { identity, first, isOriginal, target, links, attributes }];
    if (last) yield ["changed", id, last];
    if (lost) yield ["lost", id, lost];
    if (isForeign) yield ["foreign", id];
    if (isUnattributed) yield ["unattributed", id];
    if (this.changes.byIdentity.get(identity) !== file) yield ["removed", id];
  }

  *#pathEvents(): Generator<ChangeEvent> {
    const { paths, claimed, hasSnapshot, isUndone, isRolledBack } = this.changes;

    for (const [path, { before, after, sameAt }] of paths) {
      yield ["path", path, before?.id ?? null];
      if (after !== before) yield ["path", path, after?.id ?? null];
      if (claimed.has(path)) yield ["claimed", path];
      if (after && sameAt === stateOf(after)) yield ["same", path];
    }
    if (hasSnapshot) yield ["snapshot"];
    if (isUndone) yield ["undone"];
    if (isRolledBack) yield ["rolled back"];
  }
}

function append(file: LogFile, event: ChangeEvent, bytes: Uint8Array = NO_BYTES): Extent {
  file.append(encodeMessage(EVENT, event, bytes));
  return { position: file.size - bytes.length, length: bytes.length };
}

/** Groups consecutive blocks into runs that fit one write. Each run comes with the number of its first block. */
export function* runsOf<Block>(blocks: ReadonlyMap<number, Block>): Generator<[first: number, Block[]]> {
  let run: [number, Block[]] | undefined;

  for (const number of [...blocks.keys()].sort((a, b) => a - b)) {
    if (run && (run[0] + run[1].length !== number || run[1].length * BLOCK_BYTES >= MAX_TRANSFER_BYTES)) {
      yield run;
      run = undefined;
    }
    (run ??= [number, []])[1].push(blocks.get(number)!);
  }
  if (run) yield run;
}
