import { Buffer } from "node:buffer";
import type { Reaper } from "../../runtime/reaper.ts";
import { ToolError } from "../../runtime/tool_error.ts";
import type { FileSearch } from "../files/file_search.ts";
import { showBytes } from "../files/ripgrep_records.ts";
import { type SearchTarget, searchThrough } from "../files/ripgrep_search.ts";
import type { TerminalBackend } from "../terminal/terminal_backend.ts";
import { searchMirror } from "./mirror_search.ts";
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
      root: showBytes(root),
      isFolder,
      run(query, consume) {
        if (hasRipgrep) return session.ripgrep(query.args, consume);
        return searchMirror({ session, root, isFolder, reaper, signal }, query, consume);
      },
      [Symbol.asyncDispose]: () => owned.disposeAsync(),
    };
  });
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
