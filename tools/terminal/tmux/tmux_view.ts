import { commandEnvironment } from "../../../backends/machine/shell/command_environment.ts";
import { messageOf } from "../../../runtime/lib/errors.ts";
import type { TmuxDeps } from "../tmux.ts";
import { lineMask } from "./safe_lines.ts";
import { plainName, TmuxSession } from "./tmux_session.ts";
import { Transcript } from "./transcript.ts";

const DEFAULT_SESSION = "talaria";

/** Parallel commands get a window each, up to this many. Further ones share. */
const COMMAND_WINDOWS = 8;

/** Decides which window shows what, and tells the operator how to see it or why they cannot. */
export class TmuxView {
  readonly #deps: TmuxDeps;
  readonly #session: TmuxSession;
  readonly #mask: (text: string) => string;
  readonly #commandsIn = new Array<number>(COMMAND_WINDOWS).fill(0);
  readonly #said = new Set<string>();

  constructor(deps: TmuxDeps) {
    const { config: { tmux }, env, secrets } = deps;
    const name = typeof tmux === "string" ? plainName(tmux) : DEFAULT_SESSION;

    this.#deps = deps;
    this.#mask = lineMask(secrets, env);
    // A server that we start hands its environment to every window that a person opens later.
    this.#session = new TmuxSession(name, commandEnvironment(env, ["TMUX_TMPDIR"]));
  }

  command(cmd: string): Transcript {
    const index = this.#commandsIn.indexOf(Math.min(...this.#commandsIn));
    this.#commandsIn[index]!++;

    const transcript = this.#open(index === 0 ? "terminal" : `terminal-${index + 1}`, cmd);
    transcript.over.then(() => this.#commandsIn[index]!--);
    return transcript;
  }

  process(name: string, cmd: string): Transcript {
    return this.#open(`process-${plainName(this.#mask(name))}`, cmd);
  }

  #open(window: string, cmd: string): Transcript {
    const feed = this.#session.feed(window).then((feed) => {
      const where = this.#deps.env.TMUX_TMPDIR ? ", with the same TMUX_TMPDIR" : "";
      this.#sayOnce("progress", `To watch commands and processes${where}: tmux attach -t ${this.#session.name}`);
      return feed;
    }, (error) => {
      this.#sayOnce("warning", `terminal.tmux is set, but nothing can be shown. ${messageOf(error)}`);
      return undefined;
    });

    return new Transcript(cmd, feed, this.#mask);
  }

  #sayOnce(level: "progress" | "warning", message: string): void {
    if (this.#said.has(level)) return;

    this.#said.add(level);
    this.#deps.notify({ level, message: this.#mask(message) });
  }
}
