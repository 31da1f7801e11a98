import { Buffer } from "node:buffer";
import { messageOf, ToolError } from "../../../../runtime/lib/errors.ts";
import { killGroup, type Reaper } from "../../../../runtime/process/reaper.ts";
import { MAX_LOG_BYTES, type RipgrepExit } from "./search_folder.ts";

export interface Invocation {
  args: readonly string[];
  cwd: string;
  reaper?: Reaper;
  signal?: AbortSignal;
}

/** Runs ripgrep to its end, handing its output to `consume` as it comes. */
export async function runRipgrep(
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
