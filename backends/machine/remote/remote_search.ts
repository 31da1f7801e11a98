import { Buffer } from "node:buffer";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { type Reaper, temporaryFolder } from "../../../runtime/process/reaper.ts";
import type { FileSearch } from "../files/search/file_search.ts";
import { searchThrough } from "../files/search/ripgrep_search.ts";
import { type SearchFolder, type SearchTarget, showRaw } from "../files/search/search_folder.ts";
import type { TerminalBackend } from "../shell/terminal_backend.ts";
import { mirrorFolder } from "./mirror_search.ts";
import SERVER from "./search_server.sh" with { type: "text" };
import { garbled, SearchSession } from "./search_session.ts";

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
        if (hasRipgrep) return folderThere(session);

        const { path: copy } = owned.use(await temporaryFolder("talaria-search-"));
        return await mirrorFolder({ session, root, isFolder, copy, reaper, signal }, deps);
      },
      [Symbol.asyncDispose]: () => owned.disposeAsync(),
    };
  });
}

/** The session serves one request at a time. Once one has failed its answer may be half read, so the rest fail too. */
function folderThere(session: SearchSession): SearchFolder {
  let last: Promise<unknown> = Promise.resolve();

  function inTurn<Result>(request: () => Promise<Result>): Promise<Result> {
    const result = last.then(request);
    last = result;
    return result;
  }

  return {
    ripgrep: (args, consume) => inTurn(() => session.ripgrep(args, consume)),
    subfolders: (paths) => inTurn(() => session.subfolders(paths)),
    sample: (paths, maxBytes) =>
      inTurn(() => session.sample(paths.map((path) => Buffer.from(`./${path}`, "latin1")), maxBytes)),
  };
}

async function locate(session: SearchSession, path: string) {
  session.send([["locate", Buffer.from(path)]]);
  const [found, ripgrep] = await Array.fromAsync(session.answer());

  if (found?.letter === "e") throw notSearchable(found.value.toString(), path);
  if (found?.letter !== "d" && found?.letter !== "f") throw garbled();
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
