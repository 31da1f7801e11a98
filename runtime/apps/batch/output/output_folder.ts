import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { ConfigError } from "../../../config/config_error.ts";
import { systemReason } from "../../../config/read_text.ts";
import { writeAtomically } from "../../../lib/fs.ts";
import type { Notify } from "../../../lib/notice.ts";
import { readRecords } from "../dataset/read_records.ts";
import { IndexKeeper } from "../results/index_keeper.ts";
import { CardKeeper } from "./card_keeper.ts";
import { lineOf, trajectoryIn } from "./line.ts";
import {
  DISCARDED,
  hasLines,
  MANIFEST,
  type Manifest,
  manifestForLines,
  newManifest,
  readManifest,
  sizeOf,
  STATISTICS,
  SUPERSEDED,
  TRAJECTORIES,
} from "./saved_batch.ts";
import { Statistics } from "./statistics.ts";
import type { Format, Trajectory } from "./trajectory.ts";
import { TypeExamples } from "./type_examples.ts";

interface FolderOptions {
  resume?: boolean;
  format?: Format;
  passThreshold?: number;
  notify?: Notify;
}

/** A Parquet file for each line would cost a fast batch about as much as its rows do. */
const PAUSE_WHILE_COPYING_MS = 200;

const encoder = new TextEncoder();

/**
 * The folder that a batch is saved in. Its lines are the only record of which rows are done, so no separate checkpoint
 * can disagree with them after a crash.
 */
export class OutputFolder implements Disposable {
  readonly format: Format;
  readonly statistics: Statistics;
  /** The keys of the rows that earlier invocations finished. */
  readonly finished: Set<string> = new Set();

  readonly #path: string;
  readonly #lock: Deno.FsFile;
  readonly #card: CardKeeper;
  readonly #index: IndexKeeper;
  readonly #examples = new TypeExamples();
  /** The files to rewrite, each with the numbers of the lines to drop. */
  readonly #needRewrite = new Map<string, Set<number>>();
  #manifest: Manifest;
  #hasNewLines = false;

  private constructor(path: string, lock: Deno.FsFile, manifest: Manifest, { passThreshold, notify }: FolderOptions) {
    this.#path = path;
    this.#lock = lock;
    this.#card = new CardKeeper(path, manifest.format, notify);
    this.#manifest = manifest;
    this.#index = new IndexKeeper(path, passThreshold);
    this.format = manifest.format;
    this.statistics = new Statistics({ passThreshold });
  }

  static async open(path: string, options: FolderOptions): Promise<OutputFolder> {
    const { resume, format } = options;
    using opened = new DisposableStack();
    const lock = opened.use(
      await writing(path, () => Deno.mkdir(path, { recursive: true }).then(() => Deno.open(path))),
    );
    if (!await lock.tryLock(true)) throw new ConfigError(`Another batch is writing to ${path}. Wait for it to end.`);

    const hasRows = hasLines(path);
    if (hasRows && !resume) {
      throw new ConfigError(
        `${path} already holds trajectories. Pass --resume to go on with them, or choose another folder.`,
      );
    }

    const earlier = resume ? await readManifest(path) ?? await manifestForLines(path) : undefined;
    if (earlier && format && format !== earlier.format) {
      throw new ConfigError(
        `${path} is in the ${earlier.format} format, not ${format}. Choose another folder for that.`,
      );
    }

    const fresh = newManifest(format ?? "sharegpt");
    const folder = new OutputFolder(path, lock, hasRows && earlier ? earlier : { ...fresh, ...earlier }, options);
    await folder.updateManifest({});
    await writing(path, () => folder.#append(TRAJECTORIES, ""));
    opened.move();
    return folder;
  }

  /** Its `id` distinguishes this batch's jobs from others in a queue. */
  get manifest(): Manifest {
    return this.#manifest;
  }

  /** How long to collect rows before the next save. */
  get pauseMs(): number {
    return this.#card.isCopying ? PAUSE_WHILE_COPYING_MS : 0;
  }

  updateManifest(changes: Partial<Manifest>): Promise<void> {
    this.#manifest = { ...this.#manifest, ...changes };
    return this.writeJson(MANIFEST, this.#manifest);
  }

  /** Reads the lines that earlier invocations saved, and changes nothing. */
  async readSaved(isStale: (trajectory: Trajectory) => boolean): Promise<void> {
    for (const name of [TRAJECTORIES, DISCARDED].filter((name) => existsSync(join(this.#path, name)))) {
      const path = join(this.#path, name);
      const dropped = new Set<number>();
      let [lines, keptBytes] = [0, 0];

      for await (const record of readRecords(path)) {
        const text = "text" in record ? record.text : "";
        const trajectory = trajectoryIn(text, `${path}, line ${record.line}`);
        lines++;
        keptBytes += encoder.encode(text).length;

        if (!trajectory || isStale(trajectory) || this.finished.has(trajectory.row_key)) dropped.add(record.line);
        else {
          this.finished.add(trajectory.row_key);
          this.#count(trajectory, text, name === DISCARDED);
        }
      }

      // A last line without its line end would run into the next.
      if (dropped.size > 0 || keptBytes + lines !== sizeOf(path)) this.#needRewrite.set(path, dropped);
    }
  }

  /**
   * Moves stale and truncated lines to a file of their own, and removes a summary that is about to be out of date. Call
   * it after `readSaved`, and before any `save`.
   */
  prepare(): Promise<void> {
    return writing(this.#path, async () => {
      await rm(join(this.#path, STATISTICS), { force: true });
      if (this.#needRewrite.size > 0) await this.#card.withdrawCopy();

      for (const [path, dropped] of this.#needRewrite) await rewrite(path, this.#without(dropped, path));
      await this.#card.update();
    });
  }

  /** Once this resolves, the row is not lost if the process dies. */
  async save(trajectory: Trajectory, options: { isDiscarded: boolean }): Promise<void> {
    this.add(trajectory, options);
    await this.updateCard();
  }

  /** The first half of `save`, so that several rows can share the second. */
  add(trajectory: Trajectory, { isDiscarded }: { isDiscarded: boolean }): void {
    const line = lineOf(trajectory);

    try {
      this.#append(isDiscarded ? DISCARDED : TRAJECTORIES, `${line}\n`);
    } catch (cause) {
      throw cannotWrite(this.#path, cause);
    }
    this.#count(trajectory, line, isDiscarded);
    this.#hasNewLines ||= !isDiscarded;
  }

  updateCard(): Promise<void> {
    return writing(this.#path, async () => {
      if (!this.#hasNewLines) return;
      this.#hasNewLines = false;

      await this.#card.update();
      await this.#index.writeIfDue();
    });
  }

  /** Lets `change` replace the files of lines. Call `readSaved` and `complete` afterwards. */
  changeLines(change: () => Promise<void>): Promise<void> {
    return writing(this.#path, () => this.#card.withdrawCopy().then(change));
  }

  /** Gives a new folder all of its lines, or none. It is made to be published, so it gets no index. */
  async fill(trajectories: AsyncIterable<Trajectory>): Promise<void> {
    await this.changeLines(() => rewrite(join(this.#path, TRAJECTORIES), this.#counted(trajectories)));
    await this.#putExamplesFirst();
    await writing(this.#path, () => this.#card.complete());
  }

  /** Makes the folder load exactly with `datasets`, and open at once in the viewer. Call it after the last `save`. */
  async complete({ isInterrupted = false } = {}): Promise<void> {
    if (!isInterrupted) await this.#putExamplesFirst();
    await writing(this.#path, () => this.#card.complete());
    await this.#index.complete();
  }

  writeJson(name: string, value: unknown): Promise<void> {
    const bytes = encoder.encode(`${JSON.stringify(value, null, 2)}\n`);
    return writing(this.#path, () => writeAtomically(join(this.#path, name), [bytes], { newFileMode: 0o666 }));
  }

  [Symbol.dispose](): void {
    // Closing is not enough while a child that is just starting has a copy of the descriptor.
    this.#lock.unlockSync();
    this.#lock.close();
  }

  #count(trajectory: Trajectory, line: string, isDiscarded: boolean): void {
    this.statistics.add(trajectory, { isDiscarded });
    if (isDiscarded) return;

    this.#index.add(trajectory, line);
    this.#examples.see(trajectory, line);
    this.#card.see(trajectory, line);
  }

  async *#counted(trajectories: AsyncIterable<Trajectory>): AsyncGenerator<string> {
    for await (const trajectory of trajectories) {
      const line = lineOf(trajectory);
      this.#count(trajectory, line, false);
      yield line;
    }
  }

  /** For a reader that guesses each column's type from the start of the file. Few batches need it. */
  async #putExamplesFirst(): Promise<void> {
    const { isLate, lines } = this.#examples;
    const path = join(this.#path, TRAJECTORIES);

    async function* reordered(): AsyncGenerator<string> {
      yield* lines;
      for await (const record of readRecords(path)) if ("text" in record && !lines.has(record.text)) yield record.text;
    }
    if (isLate) await rewrite(path, reordered());
  }

  #append(name: string, text: string): void {
    Deno.writeTextFileSync(join(this.#path, name), text, { append: true });
  }

  /** Yields the file's other lines, and appends the dropped ones to the file of superseded lines. */
  async *#without(dropped: ReadonlySet<number>, path: string): AsyncGenerator<string> {
    for await (const record of readRecords(path)) {
      if (!("text" in record)) continue;

      if (dropped.has(record.line)) this.#append(SUPERSEDED, `${record.text}\n`);
      else yield record.text;
    }
  }
}

function rewrite(path: string, lines: AsyncIterable<string>): Promise<void> {
  async function* bytes(): AsyncGenerator<Uint8Array> {
    for await (const line of lines) yield encoder.encode(`${line}\n`);
  }

  return writing(path, () => writeAtomically(path, bytes(), { isDurable: true }));
}

export async function writing<Result>(path: string, write: () => Result | Promise<Result>): Promise<Result> {
  try {
    return await write();
  } catch (cause) {
    throw cause instanceof ConfigError ? cause : cannotWrite(path, cause);
  }
}

function cannotWrite(path: string, cause: unknown): ConfigError {
  return new ConfigError(`Cannot write to ${path}: ${systemReason(cause)}. What was saved can be resumed.`, { cause });
}
