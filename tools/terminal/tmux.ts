import type { TerminalConfig } from "../../backends/machine/config.ts";
import type { Environment } from "../../runtime/lib/environment.ts";
import { messageOf } from "../../runtime/lib/errors.ts";
import type { Notify } from "../../runtime/lib/notice.ts";
import type { Secrets } from "../../runtime/lib/secrets.ts";
import type { Scope } from "../../runtime/tool/scope.ts";
import { TmuxView } from "./tmux/tmux_view.ts";
import type { Transcript } from "./tmux/transcript.ts";

export interface TmuxDeps {
  config: Pick<TerminalConfig, "tmux">;
  /** The host's environment, with the secrets of `.env`. */
  env: Environment;
  secrets: Pick<Secrets, "mask">;
  notify: Notify;
  /** Disposed of when the runtime closes. */
  closing: AsyncDisposableStack;
}

export interface ShownProcess {
  /** Names the window. */
  name: string;
  cmd: string;
  /** Its log from the start, as it comes. It must end when the process does, and soon after `signal` aborts. */
  log(signal: AbortSignal): AsyncIterable<Uint8Array>;
}

/** One view for each runtime, which is what has secrets of its own. */
const views = new WeakMap<object, TmuxView>();
const runtimeFollowers = new WeakMap<AsyncDisposableStack, Followers>();

function viewOf(deps: TmuxDeps): TmuxView {
  return views.getOrInsertComputed(deps.secrets, () => new TmuxView(deps));
}

/** Shows a command while `run` runs it and writes its output to the transcript. */
export async function showCommand<Result extends { exit_code: number }>(
  cmd: string,
  run: (transcript: Transcript) => Promise<Result>,
  deps: TmuxDeps,
): Promise<Result> {
  const transcript = viewOf(deps).command(cmd);
  let ending = "failed";

  try {
    const result = await run(transcript);
    ending = `exit ${result.exit_code}`;
    return result;
  } catch (error) {
    // The rest of a timeout's message is output, cut where a secret might be.
    ending = messageOf(error).split("\n", 1).join();
    throw error;
  } finally {
    await transcript.end(ending);
  }
}

/**
 * Shows a process in a window of its own, and follows its log until that ends, or the scope that holds the process
 * or the runtime closes. It returns at once, never throws, and does nothing unless `terminal.tmux` is set.
 */
export function showProcess(process: ShownProcess, { scope }: { scope: Scope }, deps: TmuxDeps): void {
  if (!deps.config.tmux || deps.closing.disposed) return;

  const transcript = viewOf(deps).process(process.name, process.cmd);
  followersOf(scope, deps).add((signal) => follow(process, transcript, signal));
}

function followersOf(scope: Scope, { closing }: TmuxDeps): Followers {
  if (scope.principal.keepsProcesses === undefined) return scope.resource(Followers, () => new Followers());
  return runtimeFollowers.getOrInsertComputed(closing, () => closing.use(new Followers()));
}

async function follow(process: ShownProcess, transcript: Transcript, signal: AbortSignal): Promise<void> {
  let ending = "ended";

  try {
    for await (const bytes of process.log(signal)) transcript.write("stdout", bytes);
  } catch (error) {
    ending = `no longer followed: ${messageOf(error)}`;
  }
  await transcript.end(signal.aborted ? "no longer followed: the process tool has the rest of the log" : ending);
}

class Followers implements AsyncDisposable {
  readonly #closing = new AbortController();
  readonly #running = new Set<Promise<void>>();

  add(start: (signal: AbortSignal) => Promise<void>): void {
    const running = start(this.#closing.signal).finally(() => this.#running.delete(running));
    this.#running.add(running);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#closing.abort();
    await Promise.all(this.#running);
  }
}
