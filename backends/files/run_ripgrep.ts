import { CappedOutput } from "../../runtime/capped_output.ts";
import { killGroup, type Reaper } from "../../runtime/reaper.ts";
import { messageOf, ToolError } from "../../runtime/tool_error.ts";
import type { SearchOutcome } from "./file_search.ts";

const MAX_WARNING_BYTES = 2000;

/** How ripgrep starts a complaint about one file, as opposed to one about the query. */
const FILE_COMPLAINT = /^(rg: )?\.?\//;

interface Invocation {
  args: string[];
  cwd: string;
  reaper?: Reaper;
  signal?: AbortSignal;
}

/** Runs ripgrep to its end, handing its output to `consume` as it comes. */
export async function runRipgrep(
  { args, cwd, reaper, signal }: Invocation,
  consume: (chunk: Uint8Array) => void,
): Promise<SearchOutcome> {
  const program = await locateRipgrep();
  signal?.throwIfAborted();

  const streams = { stdin: "null", stdout: "piped", stderr: "piped" } as const;
  const child = new Deno.Command(program, { args, cwd, clearEnv: true, detached: true, signal, ...streams }).spawn();
  using _guard = await reaper?.guard(child.pid);
  const complaints = readComplaints(child.stderr);

  try {
    for await (const chunk of child.stdout) consume(chunk);
  } catch (error) {
    killGroup(child.pid);
    await Promise.all([child.status, complaints]);
    throw error;
  }

  const [status, complaint] = await Promise.all([child.status, complaints]);
  signal?.throwIfAborted();

  if (status.signal) throw new ToolError("failed", `The search was ended by ${status.signal}. Search fewer files.`);
  return ripgrepOutcome(status.code, complaint);
}

/** What ripgrep meant by its exit status and its error output. */
export function ripgrepOutcome(code: number, complaint: string): SearchOutcome {
  if (code < 2) return {};
  if (code > 2) throw new ToolError("failed", `The search ended with status ${code}. Search fewer files. ${complaint}`);
  if (FILE_COMPLAINT.test(complaint)) return { warning: complaint };

  // The paragraphs after the first suggest command-line flags, which the caller cannot pass.
  const [cause] = complaint.replace(/^rg: /, "").split("\n\n");
  const advice = "A pattern matches within one line, with no look-around. Put a backslash before a literal ( [ { or *.";
  throw new ToolError("invalid_arguments", `The pattern or glob is not valid: ${cause}\n${advice}`);
}

async function locateRipgrep(): Promise<string> {
  try {
    return (await import("@vscode/ripgrep")).rgPath;
  } catch (error) {
    throw new ToolError("unavailable", `ripgrep is not installed: run "deno install". ${messageOf(error)}`);
  }
}

export async function readComplaints(stream: ReadableStream<Uint8Array>): Promise<string> {
  const output = new CappedOutput(MAX_WARNING_BYTES);
  for await (const chunk of stream) output.write(chunk);
  return output.text().trim();
}
