import { basename } from "node:path";
import { globReadings } from "./glob_readings.ts";
import { foldersAbove, foldersNamedIn, literal } from "./ripgrep_globs.ts";
import type { SkipCause } from "./ripgrep_output.ts";
import { type Pass, type RipgrepRunner, waitForAll } from "./ripgrep_runner.ts";
import { fromRaw, type RawPath, toRaw } from "./search_folder.ts";

/** Past this many at one depth, a hidden or ignored folder that a glob has led into still counts as skipped. */
const MAX_INNER_FOLDERS = 1000;

type Skips = Map<RawPath, SkipCause>;

export interface FileFilter {
  glob?: string;
  /** Paths below the folder that are never searched or listed. */
  privatePaths: readonly string[];
  /** Why a file may not be read, if it may not. */
  obstacle(path: RawPath): string | undefined;
}

/** Of the globs that match a path, the last decides. */
export function filterArguments({ glob, privatePaths }: FileFilter): string[] {
  // A glob with a slash is matched against the whole path, even in a reading that has lost it.
  const anchored = (reading: string) =>
    glob?.includes("/") && !reading.includes("/") ? reading.replace(/^!?/, "$&/") : reading;
  const wanted = glob ? [...foldersNamedIn(glob), ...globReadings(glob).map(anchored)] : [];
  return [...wanted, "!.git", ...privatePaths.map((path) => `!/${literal(path)}`)].map((glob) => `--glob=${glob}`);
}

/** Lists the wanted files, in order if `args` say so, and notes what is passed over on the way. */
export async function walkFolder(
  runner: RipgrepRunner,
  { args = [], ...filter }: FileFilter & { args?: string[] },
  take: (path: RawPath) => void,
): Promise<void> {
  function visit(path: RawPath): void {
    const obstacle = filter.obstacle(path);
    if (obstacle) runner.skipped.addProblems([[path, obstacle]]);
    else take(path);
  }

  const listing = [...filterArguments(filter), ...args, "--files"];
  const { glob } = filter;

  const skips = glob && !glob.startsWith("!")
    ? await listMatches(runner, filter, { args: listing, shape: "path", visit })
    : await addFolderLinks(runner, filter, await runner.run({ args: [...listing, "--debug"], shape: "path", visit }));

  const secrets = new Set(filter.privatePaths.map(toRaw));
  for (const [path, cause] of skips) {
    if (cause !== "glob") runner.skipped.add(path, cause);
    else if (basename(path) === ".git" || secrets.has(path)) runner.skipped.add(path, "hidden", { isSecret: true });
  }
}

/**
 * With a glob, `--debug` would write a note for each file that does not match, which makes ripgrep ten times as slow.
 * So the notes come from runs without the glob.
 */
async function listMatches(runner: RipgrepRunner, filter: FileFilter, listing: Pass): Promise<Skips> {
  const unfiltered = [...filterArguments({ ...filter, glob: undefined }), "--files", "--debug"];
  const survey = (roots?: string[]) => runner.run({ args: unfiltered, shape: "path", visit() {} }, roots);

  const parents = new Set<RawPath>();
  function visit(path: RawPath): void {
    parents.add(path.slice(0, path.lastIndexOf("/") + 1));
    listing.visit(path, "");
  }

  const firstSurvey = survey();
  await waitForAll(firstSurvey, runner.run({ ...listing, visit }));

  // A glob can lead into a hidden or ignored folder, which then has skipped paths of its own.
  const entered = new Set(parents.values().flatMap(foldersAbove));
  const skips: Skips = new Map();
  for (let found = await firstSurvey; found.size > 0;) {
    const inner: string[] = [];
    for (const [path, cause] of found) {
      const root = entered.delete(path) && inner.length < MAX_INNER_FOLDERS && fromRaw(path);
      if (root) inner.push(root);
      else skips.set(path, cause);
    }
    found = inner.length > 0 ? await survey(inner) : new Map();
  }

  // A hidden or ignored file is searched if the glob matches it, and unwanted if not. Neither counts as skipped.
  const inReach = Array.from(await addFolderLinks(runner, filter, skips)).filter(([path]) => isInReach(path, filter));
  const samples = await runner.folder.sample(inReach.map(([path]) => path), 0);
  return new Map(inReach.filter(([, cause], at) => cause === "glob" || !samples[at]?.head));
}

/** ripgrep writes no note for a link to a folder, so the folders that it entered are listed once more. */
async function addFolderLinks({ folder }: RipgrepRunner, filter: FileFilter, skips: Skips): Promise<Skips> {
  const secrets = new Set(filter.privatePaths.map(toRaw));

  for (let level = [""]; level.length > 0;) {
    const found = await folder.subfolders(level);
    level = [];

    for (const { path, isLink } of found) {
      if (skips.has(path) || secrets.has(path) || !isInReach(path, filter)) continue;
      if (isLink) skips.set(path, "links");
      else level.push(path);
    }
  }
  return skips;
}

/** Whether a path lies in the folder that the glob starts with, or on the way there. */
function isInReach(path: RawPath, { glob = "" }: FileFilter): boolean {
  const start = toRaw(foldersNamedIn(glob).at(-1) ?? "/");
  return `/${path}`.startsWith(start) || start.startsWith(`/${path}/`);
}
