import type { TerminalConfig } from "../../../backends/machine/config.ts";
import type { Environment } from "../../../runtime/lib/environment.ts";
import type { Notify } from "../../../runtime/lib/notice.ts";
import type { Secrets } from "../../../runtime/lib/secrets.ts";
import type { Scope } from "../../../runtime/tool/scope.ts";
import { commandEnvironment } from "../../../backends/machine/shell/command_environment.ts";
import { messageOf } from "../../../runtime/lib/errors.ts";
import { plainName, TmuxSession } from "./tmux_session.ts";
import { lineMask, Transcript } from "./transcript.ts";

interface TmuxDeps {
  config: Pick<TerminalConfig, "tmux">;
  /** The host's environment, with the secrets of `.env`. */
  env: Environment;
  secrets: Pick<Secrets, "mask">;
  notify: Notify;
  /** Disposed of when the runtime closes. */
  closing: AsyncDisposableStack;
}

interface ShownProcess {
  /** Names the window. */
  name: string;
  cmd: string;
  /** Its log from the start, as it comes. It must end when the process does, and soon after `signal` aborts. */
  log(signal: AbortSignal): AsyncIterable<Uint8Array>;
}

const DEFAULT_SESSION = "talaria";

/** Parallel commands get a window each, up to this many. Further ones share. */
const COMMAND_WINDOWS = 8;

/** Shows commands and processes in tmux windows, and tells the user how to attach, or why nothing can be shown. */
export class TmuxView {
  readonly #deps: TmuxDeps;
  readonly #session: TmuxSession;
  readonly #mask: (text: string) => string;
  readonly #commandsPerWindow = new Array<number>(COMMAND_WINDOWS).fill(0);
  readonly #notifiedLevels = new Set<string>();
  #runtimeFollowers?: Followers;

  constructor(deps: TmuxDeps) {
    const { config: { tmux }, env, secrets } = deps;
    const name = typeof tmux === "string" ? plainName(tmux) : DEFAULT_SESSION;

    this.#deps = deps;
    this.#mask = lineMask(secrets, env);
    // A server that we start hands its environment to every window that a person opens later.
    this.#session = new TmuxSession(name, commandEnvironment(env, ["TMUX_TMPDIR"]));
  }

  /** Shows a command while `run` runs it and writes its output to the transcript. */
  async showCommand<Result extends { exit_code: number }>(
    cmd: string,
    run: (transcript: Transcript) => Promise<Result>,
  ): Promise<Result> {
    const index = this.#commandsPerWindow.indexOf(Math.min(...this.#commandsPerWindow));
    const transcript = this.#open(index === 0 ? "terminal" : `terminal-${index + 1}`, cmd);
    this.#commandsPerWindow[index]!++;
    let ending = "failed";

    try {
      const result = await run(transcript);
      ending = `exit ${result.exit_code}`;
      return result;
    } catch (error) {
      // Keep only the first line. The rest of a timeout's message is output, which may be cut in the middle of a secret.
      ending = messageOf(error).split("\n", 1).join();
      throw error;
    } finally {
      await transcript.end(ending);
      this.#commandsPerWindow[index]!--;
    }
  }

  /**
   * Shows a process in its own window. It follows the log until the log ends, or until the scope or runtime that owns
   * the process closes. Returns at once, and never throws.
   */
  showProcess(process: ShownProcess, scope: Scope): void {
    const { closing } = this.#deps;
    if (closing.disposed) return;

    const transcript = this.#open(`process-${plainName(this.#mask(process.name))}`, process.cmd);
    const followers = scope.principal.keepsProcesses === undefined
      ? scope.resource(Followers, () => new Followers())
      : this.#runtimeFollowers ??= closing.use(new Followers());
    followers.add((signal) => follow(process, transcript, signal));
  }

  #open(window: string, cmd: string): Transcript {
    const feed = this.#session.feed(window).then((feed) => {
      const where = this.#deps.env.TMUX_TMPDIR ? ", with the same TMUX_TMPDIR" : "";
      this.#notifyOnce("progress", `To watch commands and processes${where}: tmux attach -t ${this.#session.name}`);
      return feed;
    }, (error) => {
      this.#notifyOnce("warning", `terminal.tmux is set, but nothing can be shown. ${messageOf(error)}`);
      return undefined;
    });

    return new Transcript(cmd, feed, this.#mask);
  }

  #notifyOnce(level: "progress" | "warning", message: string): void {
    if (this.#notifiedLevels.has(level)) return;

    this.#notifiedLevels.add(level);
    this.#deps.notify({ level, message: this.#mask(message) });
  }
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

/** Log followers, which stop when it is disposed of. */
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
