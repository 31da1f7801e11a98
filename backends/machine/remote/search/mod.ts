import { Buffer } from "node:buffer";
import { dirname, join, relative } from "node:path";
import { ToolError } from "../../../../runtime/lib/errors.ts";
import { type Reaper, temporaryFolder } from "../../../../runtime/process/reaper.ts";
import type { FileSearch } from "../../files/search/file_search.ts";
import { localSearchFolder } from "../../files/search/local_search_folder.ts";
import { readRipgrepLog, ripgrepRecords } from "../../files/search/ripgrep_output.ts";
import { searchThrough } from "../../files/search/ripgrep_search.ts";
import {
  type SearchDeps,
  type SearchFolder,
  type SearchTarget,
  showRaw,
  toRaw,
} from "../../files/search/search_folder.ts";
import type { TerminalBackend } from "../../shell/terminal_backend.ts";
import { type Entry, Mirror } from "./mirror.ts";
import SERVER from "./server.sh" with { type: "text" };
import { malformedReply, SearchSession } from "./session.ts";

interface Settings {
  /** Real paths on the machine that are never searched or listed. */
  exclude: readonly string[];
  /** Ends the ripgrep that runs here if the host is killed. */
  reaper?: Reaper;
}

/** Searches the files of another machine: with its ripgrep if it has one, or else with ours, on a copy of them. */
export function remoteSearch(terminal: TerminalBackend, { exclude, reaper }: Settings): FileSearch {
  return searchThrough(exclude, async (path, signal = new AbortController().signal): Promise<SearchTarget> => {
    await using stack = new AsyncDisposableStack();
    const session = stack.use(new SearchSession(await terminal.start(SERVER, { signal }), signal));
    const { root, isFolder, hasRipgrep } = await locate(session, path);

    const owned = stack.move();
    return {
      root: showRaw(root.toString("latin1")),
      isFolder,
      async open(deps) {
        if (hasRipgrep) return remoteFolder(session);

        const { path: copy } = owned.use(await temporaryFolder("talaria-search-"));
        return await mirrorFolder({ session, root, isFolder, copy, reaper, signal }, deps);
      },
      [Symbol.asyncDispose]: () => owned.disposeAsync(),
    };
  });
}

/** The session serves one request at a time. Once one has failed its answer may be half read, so the rest fail too. */
function remoteFolder(session: SearchSession): SearchFolder {
  let last: Promise<unknown> = Promise.resolve();

  function enqueue<Result>(request: () => Promise<Result>): Promise<Result> {
    const result = last.then(request);
    last = result;
    return result;
  }

  return {
    ripgrep: (args, consume) => enqueue(() => session.ripgrep(args, consume)),
    subfolders: (paths) => enqueue(() => session.subfolders(paths)),
    sample: (paths, maxBytes) =>
      enqueue(() => session.sample(paths.map((path) => Buffer.from(`./${path}`, "latin1")), maxBytes)),
  };
}

async function locate(session: SearchSession, path: string) {
  session.send([["locate", Buffer.from(path)]]);
  const [found, ripgrep] = await Array.fromAsync(session.answer());

  if (found?.letter === "e") throw notSearchable(found.value.toString(), path);
  if (found?.letter !== "d" && found?.letter !== "f") throw malformedReply();
  return { root: found.value, isFolder: found.letter === "d", hasRipgrep: ripgrep?.letter === "r" };
}

function notSearchable(problem: string, path: string): ToolError {
  switch (problem) {
    case "missing":
      return new ToolError("not_found", `${path} does not exist.`);
    case "denied":
      return new ToolError("denied", `Cannot search ${path}: permission is denied.`);
    case "loop":
      return new ToolError("failed", `Cannot search ${path}: its symbolic links form a loop.`);
    case "special":
      return new ToolError(
        "failed",
        `${path} is a pipe, a socket or a device, not a regular file. Use the terminal for it.`,
      );
    default:
      return new ToolError("failed", `Cannot search ${path}: "readlink -f" failed on it. Search its folder instead.`);
  }
}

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
async function mirrorFolder(
  { session, root, isFolder, copy, reaper, signal }: Source,
  deps: SearchDeps,
): Promise<SearchFolder> {
  const mirror = new Mirror(session, copy);
  const { entry, parents } = mirror.trace(root);
  const cwd = isFolder ? entry.here : dirname(entry.here);
  await Deno.mkdir(cwd, { recursive: true });

  // The local user's global git ignore rules must not apply to a remote machine's files.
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

/** Copies one level at a time, so that ignored folders such as node_modules are never listed. */
async function copyFolder(mirror: Mirror, root: Entry, deps: SearchDeps, ripgrep: Ripgrep): Promise<void> {
  async function listed(...globs: string[]): Promise<Set<string>> {
    const paths = new Set<string>();
    const consume = ripgrepRecords("path", (path) => paths.add(join(root.here, showRaw(path))));
    readRipgrepLog(await ripgrep([...deps.filters, ...globs, "--files", "--", "./"], consume));
    return paths;
  }

  /** The folders that ripgrep would enter. It lists only files, so each folder gets a temporary marker file. */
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
