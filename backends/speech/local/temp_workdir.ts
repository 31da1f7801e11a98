import { join } from "node:path";
import { CappedOutput } from "../../../runtime/lib/capped_output.ts";
import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";
import { MAX_TIMER_MS } from "../../../runtime/lib/limits.ts";
import { killGroup, temporaryFolder } from "../../../runtime/process/reaper.ts";
import { commandEnvironment } from "../../machine/shell/command_environment.ts";
import { checkAudioSize } from "../audio/audio.ts";
import type { SpeechDeps } from "../speaker.ts";

export const DEFAULT_TIMEOUT_SECONDS = 120;

const MAX_OUTPUT_BYTES = 2000;

/** How long to wait for output after exit. A process that left the group may hold the pipes open forever. */
const DRAIN_MS = 500;

/** What a shell exits with when a program is missing, and our Python scripts when a package is. */
const NOT_INSTALLED = 127;

/** Delays the program until stdin has a line, which is sent once the reaper knows of the process. */
const WHEN_GUARDED = 'read -r _ && exec "$@" </dev/null 2>&1';

interface RunOptions {
  timeoutSeconds: number;
  hint: string;
  /** Variables to let through from the host's environment, and others to add. */
  passthrough?: readonly string[];
  variables?: Readonly<Record<string, string>>;
  signal: AbortSignal;
}

type Deps = Pick<SpeechDeps, "env" | "reaper">;

/** A private folder in which local programs make audio. Disposal, or the host's death, removes it and kills them. */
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
    const output = new CappedOutput(MAX_OUTPUT_BYTES);
    const stopReading = new AbortController();
    const sink = new WritableStream<Uint8Array>({ write: (bytes) => output.write(bytes) });
    const drained = child.stdout.pipeTo(sink, stopReading).catch(() => {});

    let timedOut = false;
    const kill = () => killGroup(child.pid);
    const deadline = setTimeout(() => timedOut = kill(), Math.min(timeoutSeconds * 1000, MAX_TIMER_MS));
    signal.addEventListener("abort", kill);

    using _guard = await this.#deps.reaper.guard(child.pid);
    await ReadableStream.from([Uint8Array.of(0x0a)]).pipeTo(child.stdin).catch(() => {});
    const { success, code } = await child.status;

    clearTimeout(deadline);
    signal.removeEventListener("abort", kill);
    kill();

    const drainTimer = setTimeout(() => stopReading.abort(), DRAIN_MS);
    await drained;
    clearTimeout(drainTimer);

    signal.throwIfAborted();
    if (timedOut) throw new ToolError("timeout", `${this.#title} did not finish in ${timeoutSeconds} s. ${hint}`);
    if (success) return;

    const message = `${this.#title} exited with ${code}. ${output.text().trim()}`.trim();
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
