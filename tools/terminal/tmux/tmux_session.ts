const REPLY_TIMEOUT_MS = 10_000;
const NO_ANSWER = "The tmux server does not answer. Restart it, and then Talaria.";

/** How many of our windows a session keeps. Past this, those that were quiet longest are closed. */
const MAX_WINDOWS = 40;

/** A pane option that tells our panes from a person's, whatever either has been renamed to. */
const TAG = "@talaria";

/** A new window must run a program. This one runs until our pane replaces it. */
const PLACEHOLDER = ["sleep", "60"];

/** Replaces every character that tmux could read as a target, a format or a separator. */
export function plainName(text: string): string {
  return text.replace(/[^\w-]/g, "_").slice(0, 48);
}

/**
 * A session on the local tmux server. Our panes run no program: they only display a client's input. So a command's text
 * never becomes an argument or a keystroke, and anything that a person types in the pane is ignored.
 */
export class TmuxSession {
  readonly name: string;

  readonly #env: Record<string, string>;
  #queue: Promise<unknown> = Promise.resolve();
  /** A server that once gave no answer is not asked again, or every command would wait for it. */
  #isStuck = false;

  /** The names of the session and of its windows must come from `plainName`. */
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
    const listing = await this.#run("list-panes", "-s", "-t", target, "-F", `#{pane_id} #{window_activity} #{${TAG}}`)
      .catch(() => undefined);

    const ours = (listing ?? "").split("\n").map((line) => line.split(" "))
      .flatMap(([id = "", activity, tag]) => tag ? [{ id, activity: Number(activity), tag }] : []);

    const found = ours.find(({ tag }) => tag === window);
    if (found) return found.id;

    const made = ["-d", "-P", "-F", "#{pane_id}", "-n", window, ...PLACEHOLDER];
    const addWindow = () => this.#run("new-window", "-t", target, ...made);
    // Another host may make the session first.
    const addSession = () =>
      this.#run("new-session", "-s", this.name, "-x", "120", "-y", "40", ...made)
        .catch((error) => addWindow().catch(() => Promise.reject(error)));

    const placeholder = await (listing === undefined ? addSession() : addWindow());
    const pane = await this.#run("split-window", "-d", "-P", "-F", "#{pane_id}", "-t", placeholder, "");

    const stale = ours.sort((a, b) => b.activity - a.activity).slice(MAX_WINDOWS - 1).map(({ id }) => id);
    const closing = [placeholder, ...stale].flatMap((id) => [";", "kill-pane", "-t", id]);

    await this.#run("set-option", "-p", "-t", pane, TAG, window, ...closing);
    return pane;
  }

  async #run(...args: string[]): Promise<string> {
    if (this.#isStuck) throw new Error(NO_ANSWER);

    const client = this.#spawn(args, { stdin: "null", stdout: "piped", stderr: "piped" });
    const late = Promise.withResolvers<never>();
    const timer = setTimeout(() => {
      this.#isStuck = true;
      killClient(client);
      late.reject(new Error(NO_ANSWER));
    }, REPLY_TIMEOUT_MS);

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

export function killClient(client: Deno.ChildProcess): void {
  try {
    client.kill("SIGKILL");
  } catch {
    // It has ended.
  }
}
