import type { StartOptions, TerminalBackend } from "../../backends/machine/shell/terminal_backend.ts";
import type { CappedOutput } from "../../runtime/lib/capped_output.ts";
import { CancelledByScriptError, ToolError } from "../../runtime/lib/errors.ts";
import { escapeBytes } from "../../runtime/lib/escaped_bytes.ts";
import { ToolOutput } from "../../runtime/tool/saved_output.ts";
import type { Scope } from "../../runtime/tool/scope.ts";
import type { ToolContext } from "../../runtime/tool/tool.ts";
import { AttachedShell, LiveShells } from "./attached_shell.ts";
import { parseReport, type Report, REPORT_KINDS, ReportFilter } from "./report.ts";
import { NoFolderError } from "./shell_state.ts";
import type { Transcript } from "./tmux/transcript.ts";
import { type Command, wrapCommand } from "./wrap_command.ts";

/** How much of each stream a timeout's message shows. */
const TAIL_CHARACTERS = 2000;

export interface RunOptions extends Pick<ToolContext, "signal" | "scope"> {
  timeoutSeconds: number;
  maxOutputBytes: number;
  wholeOutputs?: Scope["wholeOutputs"];
  /** Keep bytes that are not UTF-8, and report a signal or a timeout in the result instead of throwing. */
  raw?: boolean;
  /** Also receives the output, as it arrives. */
  transcript?: Transcript;
  escape?: StartOptions["escape"];
}

export interface Outcome {
  result: { stdout: string; stderr: string; exit_code: number; truncated: boolean; killed_by?: "signal" | "timeout" };
  base: Report | undefined;
  /** Absent if bash had nothing to report, or no chance to: it was killed, or replaced itself with `exec`. */
  final: Report | undefined;
}

/** Runs one command in a bash of its own. */
export async function runCommand(
  backend: Pick<TerminalBackend, "start">,
  command: Command,
  options: RunOptions,
): Promise<Outcome> {
  const { signal, scope, timeoutSeconds, maxOutputBytes, raw, transcript, escape } = options;
  const mark = crypto.randomUUID();
  const { script, input } = wrapCommand(command, mark);

  const stdout = new ToolOutput(maxOutputBytes, options.wholeOutputs);
  const stderr = new ToolOutput(maxOutputBytes, options.wholeOutputs);
  const filter = new ReportFilter(mark, (bytes) => {
    stderr.write(bytes);
    transcript?.write("stderr", bytes);
  });

  const started = await backend.start(script, { signal, escape, isCommand: true, waitsForInput: !command.pty });
  const shell = new AttachedShell(started, signal.aborted ? new Uint8Array(0) : input, {
    stdout: (bytes) => {
      stdout.write(bytes);
      transcript?.write("stdout", bytes);
    },
    stderr: (bytes) => filter.write(bytes),
  });
  LiveShells.of(scope).add(shell);

  const inTime = await endsInTime(started.exited, timeoutSeconds, signal);
  if (!inTime) await started.kill();

  const status = await shell.finish();
  filter.end();

  // That is how a script kills a program, whose output it still wants.
  const isKilledByScript = raw && signal.reason instanceof CancelledByScriptError;
  if (!inTime && !isKilledByScript) {
    signal.throwIfAborted();
    if (!raw) throw timedOut(timeoutSeconds, { stdout, stderr });
  }
  if (filter.reports.has(REPORT_KINDS.noFolder)) throw new NoFolderError(command.folder);

  const report = (kind: string) => {
    const word = filter.reports.get(kind);
    return word === undefined ? undefined : parseReport(word, mark);
  };

  stdout.offerWhole();
  stderr.offerWhole();
  const result: Outcome["result"] = {
    stdout: textOf(stdout, options),
    stderr: textOf(stderr, options),
    exit_code: status,
    truncated: stdout.truncated || stderr.truncated,
  };
  if (raw && started.signalled) result.killed_by = "signal";
  if (!inTime) result.killed_by = isKilledByScript ? "signal" : "timeout";

  return { result, base: report(REPORT_KINDS.base), final: report(REPORT_KINDS.final) };
}

function textOf(output: CappedOutput, { raw }: RunOptions): string {
  const bytes = raw && output.bytes();
  return bytes ? escapeBytes(bytes) : output.text();
}

async function endsInTime(exited: Promise<unknown>, seconds: number, signal: AbortSignal): Promise<boolean> {
  if (signal.aborted) return false;

  const late = Promise.withResolvers<boolean>();
  const giveUp = () => late.resolve(false);
  const timer = setTimeout(giveUp, seconds * 1000);
  signal.addEventListener("abort", giveUp);

  try {
    return await Promise.race([exited.then(() => true), late.promise]);
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", giveUp);
  }
}

function timedOut(seconds: number, streams: Record<string, CappedOutput>): ToolError {
  const parts = [`The command was killed after ${seconds} s. Give a larger timeout, or start it in the background.`];

  for (const [name, output] of Object.entries(streams)) {
    const tail = output.text().slice(-TAIL_CHARACTERS).toWellFormed();
    if (tail !== "") parts.push(`Its ${name} ended with:\n${tail}`);
  }
  return new ToolError("timeout", parts.join("\n"));
}
