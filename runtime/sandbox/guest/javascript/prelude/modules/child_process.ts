/** Each of Node's ways to run a program goes through the `terminal` tool, and so through the policy. */

import type { Buffer } from "../node/buffer.ts";
import { process } from "../node/process.ts";
import { ChildProcess, printInherited } from "./spawned_process.ts";
import { checkOptions, type Command, modeOf, type Options, type Outcome, runBlocking } from "./terminal_call.ts";
import { PROMISIFIED } from "./util.ts";

type Output = Buffer | string | null;
type Callback = (error: Error | null, stdout: Output, stderr: Output) => unknown;

/** The arguments, the options and the callback are each optional. */
function commandOf(file: unknown, rest: unknown[], defaults: Options = {}): Command {
  if (typeof file !== "string" || file === "") throw new TypeError("The command must be a string that is not empty.");

  const given: Options = rest.find((arg) => arg && typeof arg === "object" && !Array.isArray(arg)) ?? {};
  const options = { ...defaults, ...given, shell: given.shell || defaults.shell };
  checkOptions(options);
  return { file, args: (rest.find(Array.isArray) ?? []).map(String), options };
}

function outputsOf(outcome: Outcome, options: Options): { stdout: Output; stderr: Output } {
  const { encoding } = options;
  const decode = (bytes: Buffer, descriptor: number) => {
    if (modeOf(options, descriptor) !== "pipe") return null;
    return encoding && encoding !== "buffer" ? bytes.toString(encoding) : bytes;
  };
  return { stdout: decode(outcome.stdout, 1), stderr: decode(outcome.stderr, 2) };
}

function finishBlocking(command: Command) {
  const outcome = runBlocking(command);
  printInherited(outcome, command.options);

  const { status, signal, error } = outcome;
  const { stdout, stderr } = outputsOf(outcome, command.options);
  return { ...error && { error }, status, signal, output: [null, stdout, stderr], stdout, stderr };
}

function outputOrThrow(command: Command): Output {
  const { error, ...result } = finishBlocking(command);
  if (!command.options.stdio && result.stderr) process.stderr.write(result.stderr);
  if (!error && result.status === 0) return result.stdout;

  const detail = result.stderr?.length ? `\n${result.stderr}` : "";
  throw Object.assign(error ?? new Error(`Command failed: ${textOf(command)}${detail}`), result);
}

function textOf({ file, args }: Command): string {
  return [file, ...args].join(" ");
}

/** `exec` or `execFile`, with the form that `util.promisify` gives it. */
function withCallback(defaults: Options): (file: unknown, ...rest: unknown[]) => ChildProcess {
  function start(file: unknown, ...rest: unknown[]): ChildProcess {
    const given = commandOf(file, rest, { encoding: "utf8", ...defaults });
    const command = { ...given, options: { ...given.options, stdio: "pipe" } };
    const callback = rest.find((arg) => typeof arg === "function") as Callback | undefined;

    const child: ChildProcess = new ChildProcess(command, (outcome) => {
      const { stdout, stderr } = outputsOf(outcome, command.options);
      const { status: code, signal } = outcome;
      const cmd = textOf(command);

      const failure = Object.assign(new Error(`Command failed: ${cmd}\n${stderr}`), {
        code,
        killed: child.killed,
        signal,
      });
      const error = outcome.error ?? (code === 0 ? null : failure);

      // Without a callback, a script would never learn that the policy refused its command.
      if (!callback && outcome.error) child.emit("error", outcome.error);
      callback?.(error && Object.assign(error, { cmd }), stdout, stderr);
    });
    return child;
  }

  function promised(file: unknown, ...rest: unknown[]): Promise<unknown> {
    const { promise, resolve, reject } = Promise.withResolvers();
    const settle: Callback = (error, stdout, stderr) =>
      error ? reject(Object.assign(error, { stdout, stderr })) : resolve({ stdout, stderr });

    return Object.assign(promise, { child: start(file, ...rest, settle) });
  }

  return Object.assign(start, { [PROMISIFIED]: promised });
}

export const exports = {
  ChildProcess,
  exec: withCallback({ shell: true }),
  execFile: withCallback({}),
  spawn: (file: unknown, ...rest: unknown[]) => new ChildProcess(commandOf(file, rest)),
  execSync: (text: unknown, options?: Options) => outputOrThrow(commandOf(text, [options], { shell: true })),
  execFileSync: (file: unknown, ...rest: unknown[]) => outputOrThrow(commandOf(file, rest)),
  spawnSync: (file: unknown, ...rest: unknown[]) => finishBlocking(commandOf(file, rest)),
};
