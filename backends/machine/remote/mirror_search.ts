import type { Buffer } from "node:buffer";
import { dirname, join, relative } from "node:path";
import type { Reaper } from "../../../runtime/process/reaper.ts";
import { localSearchFolder } from "../files/search/local_search_folder.ts";
import { readRipgrepLog, ripgrepRecords } from "../files/search/ripgrep_output.ts";
import { type SearchDeps, type SearchFolder, showRaw, toRaw } from "../files/search/search_folder.ts";
import { type Entry, Mirror } from "./mirror.ts";
import type { SearchSession } from "./search_session.ts";

interface Source {
  session: SearchSession;
  /** The real path of the folder or the file on the machine. */
  root: Buffer;
  isFolder: boolean;
  /** An empty folder on this machine. */
  copy: string;
  reaper?: Reaper;
  signal: AbortSignal;
}

type Ripgrep = SearchFolder["ripgrep"];

/** Copies as little of the machine's files as the search needs, for our own ripgrep to run on. */
export async function mirrorFolder(
  { session, root, isFolder, copy, reaper, signal }: Source,
  deps: SearchDeps,
): Promise<SearchFolder> {
  const mirror = new Mirror(session, copy);
  const { entry, parents } = mirror.trace(root);
  const cwd = isFolder ? entry.here : dirname(entry.here);
  await Deno.mkdir(cwd, { recursive: true });

  // This machine's user may have ignore rules for git, which have no say over another's files.
  const local = localSearchFolder({ cwd, reaper, signal });
  const ripgrep: Ripgrep = (args, consume) => local.ripgrep(["--no-ignore-global", ...args], consume);

  if (isFolder) {
    await mirror.copyRules(parents);
    await copyFolder(mirror, entry, deps, ripgrep);
    await mirror.addLinks();
  } else {
    await Deno.writeFile(entry.here, new Uint8Array(0));
    if (deps.readsFiles) await mirror.copyWhole([entry]);
  }

  const problems = new Map(mirror.problems.entries().map(([path, why]) => [toRaw(relative(cwd, path)), why]));
  return { ...local, ripgrep, problems };
}

/** Goes down a level at a time, so that what is ignored, such as node_modules, is never so much as listed. */
async function copyFolder(mirror: Mirror, root: Entry, deps: SearchDeps, ripgrep: Ripgrep): Promise<void> {
  async function listed(...globs: string[]): Promise<Set<string>> {
    const paths = new Set<string>();
    const consume = ripgrepRecords("path", (path) => paths.add(join(root.here, showRaw(path))));
    readRipgrepLog(await ripgrep([...deps.filters, ...globs, "--files", "--", "./"], consume));
    return paths;
  }

  /** ripgrep lists only files, so each folder is given one for a moment, to see whether ripgrep goes into it. */
  async function entered(folders: Entry[]): Promise<Entry[]> {
    if (folders.length === 0) return [];
    const marker = crypto.randomUUID();

    for (const { here } of folders) await Deno.writeFile(join(here, marker), new Uint8Array(0));
    const paths = await listed(`--glob=${marker}`);
    for (const { here } of folders) await Deno.remove(join(here, marker));

    return folders.filter(({ here }) => paths.has(join(here, marker)));
  }

  for (let level = [root]; level.length > 0;) level = await entered(await mirror.copyNames(level));
  if (!deps.readsFiles) return;

  const files = [...await listed()].flatMap((path) => mirror.files.get(path) ?? []);
  await mirror.copyText(files);
}
