import { closeSync, constants, openSync, readSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { messageOf } from "../../../../runtime/lib/errors.ts";
import { type Invocation, runRipgrep } from "./run_ripgrep.ts";
import {
  fromRaw,
  type RawPath,
  type Sample,
  type SearchFolder,
  showRaw,
  type Subfolder,
  toRaw,
} from "./search_folder.ts";

/** Asynchronous calls would take several times as long, so files are read in short synchronous spells. */
const PATHS_PER_TURN = 100;

/** The file may have become a link or a pipe since it was listed. */
const OPEN_FLAGS = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;

export function localSearchFolder({ cwd, reaper, signal }: Omit<Invocation, "args">): SearchFolder {
  async function mapInTurns<Result>(paths: readonly RawPath[], read: (path: RawPath) => Result): Promise<Result[]> {
    const results = [];
    for (const path of paths) {
      if (results.push(read(path)) % PATHS_PER_TURN === 0) await setImmediate();
      signal?.throwIfAborted();
    }
    return results;
  }

  return {
    ripgrep: (args, consume) => runRipgrep({ args, cwd, reaper, signal }, consume),
    sample: (paths, maxBytes) => mapInTurns(paths, (path) => sampleFile(cwd, path, maxBytes)),
    subfolders: async (paths) => (await mapInTurns(paths, (path) => subfoldersOf(cwd, path))).flat(),
  };
}

function subfoldersOf(top: string, folder: RawPath): Subfolder[] {
  try {
    return Array.from(Deno.readDirSync(`${top}/${showRaw(folder)}`))
      .filter(({ isDirectory, isSymlink }) => isDirectory || isSymlink)
      .map(({ name, isSymlink }) => ({ path: (folder && `${folder}/`) + toRaw(name), isLink: isSymlink }));
  } catch {
    // ripgrep reports a folder that cannot be read.
    return [];
  }
}

function sampleFile(folder: string, raw: RawPath, maxBytes: number): Sample {
  const name = fromRaw(raw);
  if (name === undefined) return { problem: "Its name is not UTF-8" };
  const path = `${folder}/${name}`;

  try {
    if (!Deno.lstatSync(path).isFile) return {};
    return { head: maxBytes === 0 ? new Uint8Array(0) : readHead(path, maxBytes) };
  } catch (error) {
    return error instanceof Deno.errors.NotFound ? {} : { problem: messageOf(error).replace(/, \w+ '.*/s, "") };
  }
}

function readHead(path: string, maxBytes: number): Uint8Array {
  const head = new Uint8Array(maxBytes);
  const descriptor = openSync(path, OPEN_FLAGS);

  try {
    return head.subarray(0, readSync(descriptor, head));
  } finally {
    closeSync(descriptor);
  }
}
