import { Buffer } from "node:buffer";
import { closeSync, constants, openSync, readSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { messageOf, ToolError } from "../../../../runtime/lib/errors.ts";
import { killGroup, type Reaper } from "../../../../runtime/process/reaper.ts";
import {
  fromRaw,
  MAX_LOG_BYTES,
  type RawPath,
  type RipgrepExit,
  type Sample,
  type SearchFolder,
  showRaw,
  type Subfolder,
  toRaw,
} from "./search_folder.ts";

/** Asynchronous calls would take several times as long, so files are read in short synchronous batches. */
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

interface Invocation {
  args: readonly string[];
  cwd: string;
  reaper?: Reaper;
  signal?: AbortSignal;
}

/** Runs ripgrep to its end, handing its output to `consume` as it comes. */
async function runRipgrep(
  { args, cwd, reaper, signal }: Invocation,
  consume: (chunk: Uint8Array) => void,
): Promise<RipgrepExit> {
  const program = await locateRipgrep();
  signal?.throwIfAborted();

  const options = { stdin: "null", stdout: "piped", stderr: "piped", clearEnv: true, detached: true } as const;
  const child = new Deno.Command(program, { args: [...args], cwd, signal, ...options }).spawn();
  using _guard = await reaper?.guard(child.pid);
  const logged = readLog(child.stderr);

  try {
    for await (const chunk of child.stdout) consume(chunk);
  } catch (error) {
    killGroup(child.pid);
    await Promise.all([child.status, logged]);
    throw error;
  }

  const [status, log] = await Promise.all([child.status, logged]);
  signal?.throwIfAborted();

  if (status.signal) throw new ToolError("failed", `The search was ended by ${status.signal}. Search fewer files.`);
  return { code: status.code, log };
}

async function locateRipgrep(): Promise<string> {
  try {
    return (await import("@vscode/ripgrep")).rgPath;
  } catch (error) {
    throw new ToolError("unavailable", `ripgrep is not installed: run "deno install". ${messageOf(error)}`);
  }
}

async function readLog(stream: ReadableStream<Uint8Array>): Promise<string> {
  let log = "";
  for await (const { buffer, byteOffset, length } of stream) {
    if (log.length < MAX_LOG_BYTES) log += Buffer.from(buffer, byteOffset, length).toString("latin1");
  }
  return log;
}
