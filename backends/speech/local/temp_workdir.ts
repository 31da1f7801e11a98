import { join } from "node:path";
import { CappedOutput } from "../../../runtime/lib/capped_output.ts";
import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";
import { MAX_TIMER_MS } from "../../../runtime/lib/limits.ts";
import { killGroup, temporaryFolder } from "../../../runtime/process/reaper.ts";
import { commandEnvironment } from "../../machine/shell/command_environment.ts";
import { checkAudioSize } from "../audio/audio.ts";
import type { SpeechDeps } from "../speaker.ts";

/** For each part of the text. */
export const DEFAULT_TIMEOUT_SECONDS = 120;

const MAX_QUOTED_BYTES = 2000;

/** A process that left the group may hold the pipes open for good. */
const LAST_WORDS_MS = 500;

/** What a shell exits with when a program is missing, and our Python scripts when a package is. */
const NOT_INSTALLED = 127;

/** The program starts only once its input has a line, which is sent when the reaper knows of it. */
const WHEN_GUARDED = 'read -r _ && exec "$@" </dev/null 2>&1';

interface RunOptions {
  timeoutSeconds: number;
  /** What to do about a timeout. */
  hint: string;
  /** Variables to let through from the host's environment, and others to add. */
  passthrough?: readonly string[];
  variables?: Readonly<Record<string, string>>;
  signal: AbortSignal;
}

type Deps = Pick<SpeechDeps, "env" | "reaper">;

/** A private folder in which programs of this machine make audio. Neither it nor they outlive it, or the host. */
export class TempWorkdir implements AsyncDisposable {
  readonly #title: string;
  readonly #deps: Deps;
  readonly #folder: { path: string } & AsyncDisposable;

  private constructor(title: string, deps: Deps, folder: { path: string } & AsyncDisposable) {
    this.#title = title;
    this.#deps = deps;
    this.#folder = folder;
  }

  /** `title` names the program in errors. */
  static async open(title: string, deps: Deps): Promise<TempWorkdir> {
    return new TempWorkdir(title, deps, await temporaryFolder("talaria-speech-"));
  }

  pathOf(name: string): string {
    return join(this.#folder.path, name);
  }

  /** Resolves to the file's path. */
  async write(name: string, content: string | Uint8Array): Promise<string> {
    await Deno.writeFile(this.pathOf(name), typeof content === "string" ? new TextEncoder().encode(content) : content);
    return this.pathOf(name);
  }

  async readAudio(name: string): Promise<Uint8Array> {
    const info = await Deno.stat(this.pathOf(name)).catch(() => undefined);
    if (!info?.isFile) throw new ToolError("failed", `${this.#title} ended without writing its audio file.`);

    checkAudioSize(info.size);
    return await Deno.readFile(this.pathOf(name));
  }

  /** Rejects unless the program exits with 0. */
  async run(program: string, args: readonly string[], options: RunOptions): Promise<void> {
    const { timeoutSeconds, hint, signal } = options;
    signal.throwIfAborted();

    const child = this.#spawn([program, ...args], options);
    const said = new CappedOutput(MAX_QUOTED_BYTES);
    const deaf = new AbortController();
    const heard = child.stdout.pipeTo(new WritableStream({ write: (bytes) => said.write(bytes) }), deaf).catch(
      () => {},
    );

    let isLate = false;
    const kill = () => killGroup(child.pid);
    const deadline = setTimeout(() => isLate = kill(), Math.min(timeoutSeconds * 1000, MAX_TIMER_MS));
    signal.addEventListener("abort", kill);

    using _guard = await this.#deps.reaper.guard(child.pid);
    await ReadableStream.from([Uint8Array.of(0x0a)]).pipeTo(child.stdin).catch(() => {});
    const { success, code } = await child.status;

    clearTimeout(deadline);
    signal.removeEventListener("abort", kill);
    kill();

    const patience = setTimeout(() => deaf.abort(), LAST_WORDS_MS);
    await heard;
    clearTimeout(patience);

    signal.throwIfAborted();
    if (isLate) throw new ToolError("timeout", `${this.#title} did not finish in ${timeoutSeconds} s. ${hint}`);
    if (success) return;

    const message = `${this.#title} exited with ${code}. ${said.text().trim()}`.trim();
    throw new ToolError(code === NOT_INSTALLED ? "unavailable" : "failed", message);
  }

  #spawn(words: string[], { passthrough = [], variables }: RunOptions): Deno.ChildProcess {
    const { path } = this.#folder;

    try {
      return new Deno.Command("/bin/sh", {
        args: ["-c", WHEN_GUARDED, "sh", ...words],
        cwd: path,
        clearEnv: true,
        env: { ...commandEnvironment(this.#deps.env, passthrough), TMPDIR: path, ...variables },
        detached: true,
        stdin: "piped",
        stdout: "piped",
        stderr: "null",
      }).spawn();
    } catch (cause) {
      throw new ToolError("failed", `${this.#title} could not be started: ${messageOf(cause)}`);
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#folder[Symbol.asyncDispose]();
  }
}
