import type { Buffer } from "node:buffer";
import { dirname, join, relative } from "node:path";
import { type Reaper, temporaryFolder } from "../../runtime/reaper.ts";
import type { SearchOutcome } from "../files/file_search.ts";
import { ripgrepRecords } from "../files/ripgrep_records.ts";
import type { RipgrepQuery } from "../files/ripgrep_search.ts";
import { runRipgrep } from "../files/run_ripgrep.ts";
import { type Entry, Mirror } from "./mirror.ts";
import type { SearchSession } from "./search_session.ts";

const MAX_PROBLEMS = 20;

interface Source {
  session: SearchSession;
  /** The real path of the folder or the file on the machine. */
  root: Buffer;
  isFolder: boolean;
  reaper?: Reaper;
  signal: AbortSignal;
}

/** Runs ripgrep on the mirror. */
type Ripgrep = (args: string[], consume: (chunk: Uint8Array) => void) => Promise<SearchOutcome>;

/** Copies as little of the machine's files as the query needs, and runs our own ripgrep on that. */
export async function searchMirror(
  { session, root, isFolder, reaper, signal }: Source,
  query: RipgrepQuery,
  consume: (chunk: Uint8Array) => void,
): Promise<SearchOutcome> {
  await using folder = await temporaryFolder("talaria-search-");
  const mirror = new Mirror(session, folder.path);
  const { entry, parents } = mirror.trace(root);
  const cwd = isFolder ? entry.here : dirname(entry.here);
  await Deno.mkdir(cwd, { recursive: true });

  // This machine's user may have ignore rules for git, which have no say over another's files.
  const ripgrep: Ripgrep = (args, consume) => {
    return runRipgrep({ args: ["--no-ignore-global", ...args], cwd, reaper, signal }, consume);
  };

  if (isFolder) {
    await mirror.copyRules(parents);
    await copyFolder(mirror, entry, query, ripgrep);
  } else {
    await Deno.writeFile(entry.here, new Uint8Array(0));
    if (query.readsFiles) await mirror.copyContent([entry], "bytes");
  }

  const { warning } = await ripgrep(query.args, consume);
  const problems = [...mirror.problems].slice(0, MAX_PROBLEMS).map(([path, why]) => {
    return `rg: ./${relative(cwd, path)}: ${why}`;
  });

  const warnings = [...problems, ...warning ? [warning.replaceAll(folder.path, "")] : []];
  return warnings.length > 0 ? { warning: warnings.join("\n") } : {};
}

/** Goes down a level at a time, so that what is ignored, such as node_modules, is never so much as listed. */
async function copyFolder(mirror: Mirror, root: Entry, query: RipgrepQuery, ripgrep: Ripgrep): Promise<void> {
  async function listed(...globs: string[]): Promise<Set<string>> {
    const paths = new Set<string>();
    const consume = ripgrepRecords("path", (path) => paths.add(join(root.here, path)));
    await ripgrep([...query.filters, ...globs, "--files", "--", "./"], consume);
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
  if (!query.readsFiles) return;

  const files = [...await listed()].flatMap((path) => mirror.files.get(path) ?? []);
  await mirror.copyContent(files, "text");
}
