import { MIB } from "../../../../runtime/lib/limits.ts";
import { encodeMessage, MAX_TRANSFER_BYTES, NO_BYTES } from "../../../../runtime/sandbox/file_protocol.ts";
import type { LogFile } from "../process/log_file.ts";
import {
  BLOCK_BYTES,
  type ChangeEvent,
  ChangeSet,
  type Extent,
  isUntouched,
  type Place,
  stateOf,
  type TrackedFile,
} from "./change_set.ts";

const EVENT = 1;

/** About what a path and its files take in a compacted log. */
const BYTES_PER_PATH = 600;

const MIN_WASTE_WHILE_RUNNING = 16 * MIB;
const MIN_WASTE_AT_END = 64 * 1024;

/** A `ChangeSet`, and the file that it is kept in. Each event is written before the change that it prepares for. */
export class ChangeLog implements Disposable {
  readonly changes: ChangeSet;
  readonly file: LogFile;

  constructor(file: LogFile, place?: Place) {
    this.file = file;
    this.changes = ChangeSet.read(file.read, file.size);
    if (place && file.size === 0) this.record(["start", place]);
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
    const { paths } = this.changes;
    for (const [path, tracked] of paths) {
      if (isUntouched(tracked)) paths.delete(path);
    }

    const needed = this.#filesAtPaths().values().reduce(
      (bytes, { blocks, result }) => bytes + blocks.size * BLOCK_BYTES + (result?.length ?? 0),
      paths.size * BYTES_PER_PATH,
    );
    // What is left no longer tells a new file from one that was there.
    const hadSnapshot = this.changes.hasSnapshot;
    this.changes.hasSnapshot = false;
    if (hadSnapshot || this.file.size > needed + MIN_WASTE_AT_END) this.compact([]);
  }

  /** Writes the log anew from its present state. `open` are files that must stay known, though no path may lead to them. */
  compact(open: Iterable<TrackedFile>): void {
    const { changes } = this;
    const files = this.#filesAtPaths().union(new Set(open));
    const moves: [Extent, number][] = [];

    this.file.rewrite((draft) => {
      const copy = (event: ChangeEvent, extents: Extent[]) => {
        const bytes = new Uint8Array(extents.reduce((sum, { length }) => sum + length, 0));
        extents.forEach((extent, index) => bytes.set(this.read(extent), index * BLOCK_BYTES));

        const { position } = append(draft, event, bytes);
        extents.forEach((extent, index) => moves.push([extent, position + index * BLOCK_BYTES]));
      };

      append(draft, ["start", changes.place]);
      for (const file of [...files].sort((a, b) => a.id - b.id)) {
        for (const event of this.#eventsOf(file)) append(draft, event);
        for (const [first, extents] of runsOf(file.blocks)) copy(["content", file.id, first * BLOCK_BYTES], extents);
        if (file.result) copy(["result", file.id], [file.result]);
      }
      for (const event of this.#pathEvents()) append(draft, event);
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
    const { id, identity, first, isOriginal, target, last, lost, isForeign } = file;

    yield ["file", id, { identity, first, isOriginal, target }];
    if (last) yield ["changed", id, last];
    if (lost) yield ["lost", id, lost];
    if (isForeign) yield ["foreign", id];
    if (this.changes.byIdentity.get(identity) !== file) yield ["removed", id];
  }

  *#pathEvents(): Generator<ChangeEvent> {
    const { paths, hasSnapshot, isUndone, isRolledBack } = this.changes;

    for (const [path, { before, after, sameAt }] of paths) {
      yield ["path", path, before?.id ?? null];
      if (after !== before) yield ["path", path, after?.id ?? null];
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

/** Blocks that follow each other, by the number of the first, in runs that one write can take. */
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
