/** One run of a program, as one call to the `terminal` tool. */

import { callBlocking, startCall } from "../bridge.ts";
import { callPlatform } from "../call_platform.ts";
import { ToolError } from "../errors.ts";
import { type Buffer, from } from "../node/buffer.ts";
import { console } from "../node/console.ts";
import { PLACEHOLDER_PATH, startingVariables } from "../node/environment.ts";
import { process } from "../node/process.ts";
import { resolve } from "./path.ts";
import { exports as url } from "./url.ts";

export interface Options {
  cwd?: unknown;
  env?: Record<string, unknown>;
  shell?: boolean | string;
  input?: string | Uint8Array;
  timeout?: number;
  encoding?: string | null;
  stdio?: unknown;
  signal?: AbortSignal;
}

export interface Command {
  file: string;
  args: string[];
  options: Options;
}

export interface Outcome {
  status: number | null;
  signal: string | null;
  stdout: Buffer;
  stderr: Buffer;
  /** Why the program did not start, or did not finish. */
  error?: Error & { code: string };
}

interface Answer {
  stdout: string;
  stderr: string;
  exit_code: number;
  truncated: boolean;
  killed_by?: "signal" | "timeout";
  note?: string;
}

const UNSUPPORTED_OPTIONS = ["detached", "uid", "gid", "argv0"];
const DENIAL_CODES = ["denied", "not_enabled", "unknown_tool"];

/** By number. Linux and macOS disagree about the others. */
const SIGNALS = "0 HUP INT QUIT ILL TRAP ABRT 7 FPE KILL 10 SEGV 12 PIPE ALRM TERM".split(" ");

/** How bash and env say that they could not start a program. Their exit code is then 126 or 127. */
const START_FAILURE = /^(?:bash: (?:line \d+: )?(?:exec: )?|env: )(.*?): (.*)/;

export function runBlocking(command: Command): Outcome {
  const args = argumentsFor(command);

  try {
    return outcomeOf(callBlocking("terminal", args) as Answer, command);
  } catch (error) {
    return notStarted(error, command);
  }
}

/** `kill` cancels the call, which ends the program and gives what it has printed. */
export function run(command: Command): { outcome: Promise<Outcome>; kill(signal: string): void } {
  const call = startCall("terminal", argumentsFor(command));
  let signal: string | undefined;

  const outcome = call.promise.then((answer) => {
    const ended = outcomeOf(answer as Answer, command);
    return signal && ended.signal ? { ...ended, signal } : ended;
  }, (error) => signal ? { ...noOutput(), signal } : notStarted(error, command));

  function kill(given: string): void {
    signal ??= given;
    if (!call.interrupt()) call.abandon(given);
  }
  return { outcome, kill };
}

/** Where one of a program's streams goes: `pipe`, `inherit` or `ignore`. */
export function modeOf({ stdio }: Options, descriptor: number): string {
  const mode = (Array.isArray(stdio) ? stdio[descriptor] : stdio) ?? "pipe";
  if (mode === descriptor || mode === [0, process.stdout, process.stderr][descriptor]) return "inherit";
  if (mode === "pipe" || mode === "inherit" || mode === "ignore") return mode;
  throw new TypeError('stdio can be only "pipe", "inherit" or "ignore". Redirect in the shell instead.');
}

export function checkOptions(options: Options): void {
  for (const descriptor of [0, 1, 2]) modeOf(options, descriptor);

  const name = UNSUPPORTED_OPTIONS.find((name) => Reflect.get(options, name));
  if (name) throw new TypeError(`The option ${name} is not supported in a script. Use tools.terminal instead.`);
}

/** `exec` bypasses shell builtins, leaves the shell's state unchanged, and lets death by a signal be seen. */
function argumentsFor({ file, args, options }: Command): object {
  const { shell, cwd, env = process.env, input, timeout } = options;
  const words = shell ? [shell === true ? "/bin/sh" : shell, "-c", [file, ...args].join(" ")] : [file, ...args];

  const starting = startingVariables();
  const changed = Object.entries(env).filter(([name, value]) => value !== undefined && value !== starting[name]);
  const variables = changed.map(([name, value]) => assignment(name, `${value}`));
  if (variables.length > 0 && words[0]!.includes("=")) throw new TypeError(`${file} would be taken for a variable.`);
  const prefix = variables.length > 0 ? ["env", ...variables] : words[0]!.startsWith("-") ? ["--"] : [];

  return {
    cmd: ["exec", ...prefix, ...words.map(quote)].join(" "),
    workdir: resolve(cwd && typeof cwd === "object" ? url.fileURLToPath(cwd) : cwd ?? ""),
    stdin: input === undefined ? undefined : callPlatform("escapeBytes", from(input)),
    timeout: timeout ? Math.min(timeout / 1000, 2_000_000) : undefined,
    raw: true,
  };
}

function assignment(name: string, value: string): string {
  const parts = name === "PATH" ? `PATH=${value}`.split(PLACEHOLDER_PATH) : [`${name}=${value}`];
  return parts.map((part) => part && quote(part)).join('"$PATH"');
}

function quote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`;
}

function outcomeOf(answer: Answer, command: Command): Outcome {
  const { exit_code, killed_by, note } = answer;
  if (note) console.error(`[${note}]`);

  const [, program, reason = ""] = (exit_code === 126 || exit_code === 127) && START_FAILURE.exec(answer.stderr) || [];
  if (!command.options.shell && program?.includes(command.file.replace(/^\.\//, ""))) {
    return { ...noOutput(), error: spawnError(command, /not found|No such/.test(reason) ? "ENOENT" : "EACCES") };
  }

  const [stdout, stderr] = [answer.stdout, answer.stderr].map((text) => from(callPlatform("unescapeBytes", text)));
  const outcome: Outcome = { status: exit_code, signal: null, stdout: stdout!, stderr: stderr! };

  if (killed_by === "timeout") {
    const hint = command.options.timeout ? undefined : "The terminal's time limit was reached. Pass a longer timeout.";
    return { ...outcome, status: null, signal: "SIGTERM", error: spawnError(command, "ETIMEDOUT", hint) };
  }
  if (answer.truncated) {
    return { ...outcome, error: spawnError(command, "ENOBUFS", "The output is over 16 MiB. Redirect it to a file.") };
  }
  if (!killed_by || exit_code <= 128) return outcome;
  return { ...outcome, status: null, signal: `SIG${SIGNALS[exit_code - 128] ?? exit_code - 128}` };
}

function notStarted(error: unknown, command: Command): Outcome {
  if (!(error instanceof ToolError)) throw error;

  const code = DENIAL_CODES.includes(error.code) ? "EACCES" : error.code === "not_found" ? "ENOENT" : undefined;
  return { ...noOutput(), error: code ? spawnError(command, code, error.message) : error };
}

function noOutput(): Outcome {
  return { status: null, signal: null, stdout: from([]), stderr: from([]) };
}

function spawnError({ file, args }: Command, code: string, detail?: string): Error & { code: string } {
  const error = new Error(`spawn ${file} ${code}${detail ? `: ${detail}` : ""}`);
  return Object.assign(error, { code, syscall: `spawn ${file}`, path: file, spawnargs: args });
}
