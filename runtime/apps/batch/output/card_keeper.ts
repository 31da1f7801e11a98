import { rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { fetchExtra } from "../../../extras/mod.ts";
import { messageOf } from "../../../lib/errors.ts";
import type { Notify } from "../../../lib/notice.ts";
import { type Columns, columnsOf } from "./columns.ts";
import { reviseCard, writeCard, type WrittenCard } from "./dataset_card.ts";
import { loadsExactly } from "./json_loader.ts";
import { savedLines, sizeOf, TRAJECTORIES } from "./saved_batch.ts";
import type { Format, Trajectory } from "./trajectory.ts";

/** It is not in `.talaria/`, which is left out when a batch is published. */
const COPY = "trajectories.copy.parquet";

/** A Parquet file cannot be appended to, so a running batch's copy is in parts. */
const PARTS = ".talaria/parquet";
const PARTS_PER_MERGE = 64;

/** `datasets` reads the card some time before the files that it names, so a part outlasts its place there. */
const KEEP_REPLACED_MS = 60_000;

/** The offsets between which a part's lines are. */
type Part = [from: number, to: number];

const pathOf = (part: Part) => `${PARTS}/${part.join("-")}.parquet`;

/**
 * Keeps a folder's dataset card in step with its lines, so that `datasets` loads all of them even if the batch is
 * killed. If it would reject or change them as JSON, the card points to a copy in Parquet.
 */
export class CardKeeper {
  readonly #folder: string;
  readonly #format: Format;
  readonly #notify?: Notify;
  readonly #tools = new Set<string>();
  #hasCompactions = false;
  /** Whether `datasets` would reject or change any line so far. */
  #needsCopy = false;
  /** Undefined while the card does not have the current columns. */
  #card?: WrittenCard | "theirs";
  #parts: Part[] = [];
  /** The parts that are not merged yet. They come last. */
  #recent: Part[] = [];
  /** The parts that the card no longer names, oldest first. */
  #replaced: { part: Part; at: number }[] = [];
  #canCopy?: boolean;

  constructor(folder: string, format: Format, notify?: Notify) {
    this.#folder = folder;
    this.#format = format;
    this.#notify = notify;
  }

  /** Whether each update writes a Parquet file. */
  get isCopying(): boolean {
    return this.#needsCopy && this.#canCopy !== false && this.#card !== "theirs";
  }

  /** Takes each line of the file. */
  see(trajectory: Trajectory, line: string): void {
    this.#needsCopy ||= !loadsExactly(trajectory, line);
    if (trajectory.compactions && !this.#hasCompactions) [this.#hasCompactions, this.#card] = [true, undefined];
    if (this.#format !== "sharegpt") return;

    const known = this.#tools.size;
    for (const name in trajectory.tool_stats) this.#tools.add(name);
    if (this.#tools.size > known) this.#card = undefined;
  }

  /** Call it before the file is replaced, so that no kill can leave a card for a copy of the earlier lines. */
  async withdrawCopy(): Promise<void> {
    await this.#pointTo(TRAJECTORIES);
    this.#card = undefined;
  }

  /** Call it whenever the file has changed. */
  async update(): Promise<void> {
    if (this.#card === "theirs") return;

    if (this.#needsCopy && await this.#fetchWriter()) await this.#addPart();
    else if (!this.#card || !reviseCard(this.#card)) await this.#pointTo(TRAJECTORIES, this.#columns);
  }

  /** Call it after the last line. */
  async complete(): Promise<void> {
    const hasCopy = this.#needsCopy && await this.#fetchWriter();
    if (hasCopy) await this.#copy(COPY, 0);
    await this.#pointTo(hasCopy ? COPY : TRAJECTORIES, this.#columns);
  }

  get #columns(): Columns {
    return columnsOf(this.#format, [...this.#tools], { hasCompactions: this.#hasCompactions });
  }

  async #pointTo(file: string, columns?: Columns): Promise<void> {
    this.#card = await writeCard(this.#folder, [file], columns) ?? "theirs";
    [this.#parts, this.#recent, this.#replaced] = [[], [], []];
    await this.#remove(file === COPY ? [PARTS] : [PARTS, COPY]);
  }

  async #addPart(): Promise<void> {
    const replaced = this.#card ? [] : this.#parts.splice(0);
    const isMerge = this.#parts.length === 0 || this.#recent.length + 1 === PARTS_PER_MERGE;
    if (isMerge) replaced.push(...this.#recent.splice(0));

    const from = (this.#recent.at(-1) ?? this.#parts.at(-1))?.[1] ?? 0;
    const part: Part = [from, sizeOf(join(this.#folder, TRAJECTORIES))];
    await this.#copy(pathOf(part), from);
    (isMerge ? this.#parts : this.#recent).push(part);

    const files = [...this.#parts, ...this.#recent].map(pathOf);
    this.#card = await writeCard(this.#folder, files, this.#columns) ?? "theirs";
    await this.#retire(replaced);
  }

  async #retire(parts: readonly Part[]): Promise<void> {
    const now = Date.now();
    this.#replaced.push(...parts.map((part) => ({ part, at: now })));

    const firstKept = this.#replaced.findIndex(({ at }) => now - at < KEEP_REPLACED_MS);
    const old = this.#replaced.splice(0, firstKept < 0 ? Infinity : firstKept);
    await this.#remove([COPY, ...old.map(({ part }) => pathOf(part))]);
  }

  /** Copies the lines from an offset to the end. Only those who can read the lines may read the copy. */
  async #copy(name: string, from: number): Promise<void> {
    const { writeParquet } = await import("./parquet_copy.ts");
    const [lines, path] = [join(this.#folder, TRAJECTORIES), join(this.#folder, name)];
    const temp = join(dirname(path), `.${basename(path)}.part`);

    await Deno.mkdir(dirname(path), { recursive: true });
    await writeParquet(temp, this.#columns, savedLines(lines, { from }));
    await Deno.chmod(temp, ((await Deno.stat(lines)).mode ?? 0o600) & 0o666);
    await Deno.rename(temp, path);
  }

  async #remove(names: readonly string[]): Promise<void> {
    for (const name of names) {
      // `.talaria` may be a file.
      await rm(join(this.#folder, name), { force: true, recursive: name === PARTS }).catch((error) => {
        if (error.code !== "ENOTDIR") throw error;
      });
    }
  }

  /** The lines are saved by now, so a package that cannot be fetched is only a warning. */
  async #fetchWriter(): Promise<boolean> {
    return this.#canCopy ??= await fetchExtra("parquet", this.#notify).then(() => true, (error) => {
      const message = `datasets cannot load ${this.#folder} exactly until it has a copy in Parquet. ` +
        `${messageOf(error)} Then resume the batch.`;
      this.#notify?.({ level: "warning", message });
      return false;
    });
  }
}
