/** How long tmux has to answer. */
const PATIENCE_MS = 10_000;
const NO_ANSWER = "The tmux server does not answer. Restart it, and then Talaria.";

/** How many of our windows a session keeps. Past this, those that were quiet longest are closed. */
const MAX_WINDOWS = 40;

/** A pane option that tells our panes from a person's, whatever either has been renamed to. */
const TAG = "@talaria";

/** A new window must run something, until our pane takes its place. */
const PLACEHOLDER = ["sleep", "60"];

/** A name in which tmux finds no target, format or separator. */
export function plainName(text: string): string {
  return text.replace(/[^\w-]/g, "_").slice(0, 48);
}

/**
 * A session on this machine's tmux server. Our panes run no program: they show what a client is given as its input. So
 * no text of a command is ever an argument or a keystroke, and what a person types there goes nowhere.
 */
export class TmuxSession {
  readonly name: string;

  readonly #env: Record<string, string>;
  #queue: Promise<unknown> = Promise.resolve();
  /** A server that once gave no answer is not asked again, or every command would wait for it. */
  #isStuck = false;

  /** This name, and those of windows, must be plain. */
  constructor(name: string, env: Record<string, string>) {
    this.name = name;
    this.#env = env;
  }

  /** A client whose input shows in the window. The window and the session are made if they are missing. */
  async feed(window: string): Promise<Deno.ChildProcess> {
    const pane = this.#queue.then(() => this.#pane(window));
    this.#queue = pane.catch(() => {});

    return this.#spawn(["display-message", "-I", "-t", await pane], { stdin: "piped", stdout: "null", stderr: "null" });
  }

  async #pane(window: string): Promise<string> {
    const target = `=${this.name}:`;
    const listing = await this.#ask("list-panes", "-s", "-t", target, "-F", `#{pane_id} #{window_activity} #{${TAG}}`)
      .catch(() => undefined);

    const ours = (listing ?? "").split("\n").map((line) => line.split(" "))
      .flatMap(([id = "", activity, tag]) => tag ? [{ id, activity: Number(activity), tag }] : []);

    const found = ours.find(({ tag }) => tag === window);
    if (found) return found.id;

    const made = ["-d", "-P", "-F", "#{pane_id}", "-n", window, ...PLACEHOLDER];
    const addWindow = () => this.#ask("new-window", "-t", target, ...made);
    // Another host may make the session first.
    const addSession = () =>
      this.#ask("new-session", "-s", this.name, "-x", "120", "-y", "40", ...made)
        .catch((error) => addWindow().catch(() => Promise.reject(error)));

    const placeholder = await (listing === undefined ? addSession() : addWindow());
    const pane = await this.#ask("split-window", "-d", "-P", "-F", "#{pane_id}", "-t", placeholder, "");

    const stale = ours.sort((a, b) => b.activity - a.activity).slice(MAX_WINDOWS - 1).map(({ id }) => id);
    const closing = [placeholder, ...stale].flatMap((id) => [";", "kill-pane", "-t", id]);

    await this.#ask("set-option", "-p", "-t", pane, TAG, window, ...closing);
    return pane;
  }

  async #ask(...args: string[]): Promise<string> {
    if (this.#isStuck) throw new Error(NO_ANSWER);

    const client = this.#spawn(args, { stdin: "null", stdout: "piped", stderr: "piped" });
    const late = Promise.withResolvers<never>();
    const timer = setTimeout(() => {
      this.#isStuck = true;
      endClient(client);
      late.reject(new Error(NO_ANSWER));
    }, PATIENCE_MS);

    const answer = Promise.race([client.output(), late.promise]).finally(() => clearTimeout(timer));
    const { success, stdout, stderr } = await answer;

    const decoder = new TextDecoder();
    if (!success) {
      throw new Error(`tmux, which must be 3.0 or later, said: ${decoder.decode(stderr).trim() || "nothing"}`);
    }
    return decoder.decode(stdout).trim();
  }

  #spawn(args: string[], streams: Deno.CommandOptions): Deno.ChildProcess {
    try {
      return new Deno.Command("tmux", { args, cwd: "/", env: this.#env, clearEnv: true, ...streams }).spawn();
    } catch (cause) {
      if (!(cause instanceof Deno.errors.NotFound)) throw cause;
      throw new Error("PATH has no tmux. Install it on this machine, or set terminal.tmux to false.", { cause });
    }
  }
}

export function endClient(client: Deno.ChildProcess): void {
  try {
    client.kill("SIGKILL");
  } catch {
    // It has ended.
  }
}
