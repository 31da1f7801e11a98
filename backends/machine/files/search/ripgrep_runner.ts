import { inBatches } from "./ripgrep_globs.ts";
import { readRipgrepLog, type RipgrepLog } from "./ripgrep_log.ts";
import { type RecordShape, ripgrepRecords } from "./ripgrep_records.ts";
import type { RawPath, SearchFolder } from "./search_folder.ts";
import { SkippedPaths } from "./skipped_paths.ts";

export const ALWAYS = ["--no-config", "--no-follow", "--color=never", "--null", "--with-filename", "--crlf"];

export interface Pass {
  args: readonly string[];
  shape: RecordShape;
  visit(path: RawPath, rest: string): void;
}

/** The runs of ripgrep that make up one search. What any of them cannot read is noted in `skipped`. */
export class RipgrepRunner {
  readonly folder: SearchFolder;
  readonly skipped: SkippedPaths = new SkippedPaths();

  constructor(folder: SearchFolder) {
    this.folder = folder;
    this.skipped.addProblems(folder.problems ?? []);
  }

  /** `roots` are paths below the folder. By default it is searched whole. */
  async run({ args, shape, visit }: Pass, roots: readonly string[] = [""]): Promise<RipgrepLog["skips"]> {
    const paths = roots.map((root) => `./${root}`);
    const exit = await this.folder.ripgrep([...ALWAYS, ...args, "--", ...paths], ripgrepRecords(shape, visit));

    const { skips, problems } = readRipgrepLog(exit);
    this.skipped.addProblems(problems);
    return skips;
  }

  /** Searches only these files, which an earlier run has found. */
  async runOn(files: readonly RawPath[], { args, shape, visit }: Pass): Promise<void> {
    for (const { paths, filters } of inBatches(files)) {
      await this.run({
        args: [...filters, ...args],
        shape,
        visit: (path, rest) => paths.has(path) && visit(path, rest),
      });
    }
  }
}

/** As `Promise.all`, but it leaves no process running when it rejects. */
export async function together(...runs: Promise<unknown>[]): Promise<void> {
  await Promise.allSettled(runs);
  await Promise.all(runs);
}
