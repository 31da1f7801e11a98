import { Buffer } from "node:buffer";
import { untilAborted } from "../../../runtime/lib/async.ts";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { MAX_FRAME_BYTES } from "../../../runtime/lib/limits.ts";
import { expandHome } from "../../../runtime/lib/paths.ts";
import { quote } from "../../../runtime/lib/shell.ts";
import { SpareShell } from "../shell/spare_shell.ts";
import type { Shell, StartOptions } from "../shell/terminal_backend.ts";
import { type Answer, ControlShell, LIBRARY } from "./control_shell.ts";
import { type Helper, helperOnChannel } from "./helper.ts";
import { type Overseer, RemoteShell, WRAPPER } from "./remote_shell.ts";
import type { Channel, RemoteTransport } from "./transport.ts";

/** A larger input gets a channel of its own, where it need not be encoded and holds nothing up. */
const MAX_INLINE_BYTES = 128 * 1024;

const CLOSE_PATIENCE_MS = 3000;

export interface RunOptions {
  signal?: AbortSignal;
  input?: Uint8Array;
  /** It may take long, and so must not be put before other requests. */
  isSlow?: boolean;
}

/** An open provider, with shells and short requests on top of its channels. */
export class RemoteConnection implements AsyncDisposable {
  readonly remote: RemoteTransport;
  readonly #passed: Readonly<Record<string, string>>;
  readonly #closing = new AbortController();
  readonly #overseer: Overseer;
  readonly #spare = new SpareShell<RemoteShell>({
    start: async (script) => {
      const channel = await this.remote.execIfFree?.(WRAPPER);
      return channel && this.#shellOn(channel, script);
    },
    discard: (shell) => shell.stdin.close(),
  });
  #control?: ControlShell;
  #opening?: Promise<ControlShell>;

  constructor(remote: RemoteTransport, passed: Readonly<Record<string, string>>) {
    this.remote = remote;
    this.#passed = passed;

    const hasJobs = async (shell: string) => (await this.run(`kill -0 -- -${parseInt(shell)}`)).status === 0;
    this.#overseer = {
      watch: (shell) => this.watch(shell),
      kill: async (shell) => void await this.run(`end_tree ${shell}`),
      hasJobs: remote.isMetered ? undefined : hasJobs,
    };
  }

  async start(script: string, { signal, isCommand, waitsForInput }: StartOptions): Promise<Shell> {
    signal.throwIfAborted();

    // It comes first, or commands could take every channel and leave none by which to end them.
    if (!this.remote.isMetered) await untilAborted(this.#controlShell(), signal);

    const shell = await this.#spare.take(script) ??
      this.#shellOn(await this.remote.exec(WRAPPER, { signal, isCommand }), script);
    if (waitsForInput && this.remote.execIfFree) this.#spare.noteCommand(script);
    return shell;
  }

  /** Runs shell text that may call the functions of `files.sh` and `end_tree.sh`. */
  async run(text: string, { signal = this.#closing.signal, input, isSlow }: RunOptions = {}): Promise<Answer> {
    signal.throwIfAborted();
    if (this.remote.isMetered || isSlow || (input?.length ?? 0) > MAX_INLINE_BYTES) {
      return this.#runApart(text, signal, input);
    }

    const control = await untilAborted(this.#controlShell(), signal);
    const request = input ? `printf %s '${input.toBase64()}' | base64 -d | { ${text}; }` : text;
    return await untilAborted(control.run(request), signal);
  }

  /**
   * Starts a helper, which may call the same functions. Where there is a standing shell, the helper shares its channel,
   * so it takes none from commands and never waits for theirs. Close one helper before starting the next.
   */
  async startHelper(script: string, signal: AbortSignal): Promise<Helper> {
    signal.throwIfAborted();
    if (this.remote.isMetered) return helperOnChannel(this.remote, `${LIBRARY}\n${script}`, signal);

    return (await untilAborted(this.#controlShell(), signal)).startHelper(script, signal);
  }

  /** Has a shell's processes killed if the host dies, or its connection does. */
  watch(shell: string): Disposable {
    const control = this.#control;
    control?.tell(`watch ${shell}\n`);
    return { [Symbol.dispose]: () => control?.tellSoon(`forget ${shell}\n`) };
  }

  /** Creates a folder if it is missing, and gives its real path and the home folder. */
  async enter(folder: string, signal: AbortSignal): Promise<{ workspace: string; home: string }> {
    const path = folder.startsWith("/") ? quote(folder) : `~/${quote(expandHome(folder, "."))}`;
    const { stdout, stderr, status } = await this.run(`mkdir -p ${path} && cd -P ${path} && printf '%s\\0' "$PWD" ~`, {
      signal,
    });

    const [workspace, home] = stdout.toString().split("\0");
    if (status === 0 && workspace && home) return { workspace, home };
    throw new ToolError(
      "unavailable",
      `The backend cannot work in ${folder}: ${stderr.trim()}. Set terminal.cwd to a folder that it can.`,
    );
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#closing.abort(new ToolError("failed", "The runtime was closed."));
    // Not awaited, as the connection may be dead. Closing it ends the shell in any case.
    this.#spare.drop();
    await this.#opening?.catch(() => {});
    await this.#control?.close(CLOSE_PATIENCE_MS);
    await this.remote[Symbol.asyncDispose]();
  }

  #shellOn(channel: Channel, script: string): RemoteShell {
    return new RemoteShell(channel, this.#overseer, script, this.#passed);
  }

  #controlShell(): Promise<ControlShell> {
    if (this.#control?.isAlive) return Promise.resolve(this.#control);
    this.#closing.signal.throwIfAborted();

    return this.#opening ??= ControlShell.open(this.remote, this.#closing.signal)
      .then((opened) => this.#control = opened)
      .finally(() => this.#opening = undefined);
  }

  async #runApart(text: string, signal: AbortSignal, input: Uint8Array = new Uint8Array()): Promise<Answer> {
    const shell = await this.start(`${LIBRARY}\n${text}`, { signal });
    ReadableStream.from(input.length > 0 ? [input] : []).pipeTo(shell.stdin).catch(() => {});

    try {
      const ending = Promise.all([collect(shell.stdout), collect(shell.stderr), shell.exited]);
      const [stdout, stderr, status] = await untilAborted(ending, signal);
      return { stdout, stderr: stderr.toString(), status };
    } catch (error) {
      await shell.kill();
      throw error;
    }
  }
}

async function collect(stream: ReadableStream<Uint8Array>): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;

  for await (const chunk of stream) {
    chunks.push(chunk);
    if ((size += chunk.length) > 2 * MAX_FRAME_BYTES) {
      throw new ToolError("failed", "The backend sent more than it was asked for.");
    }
  }
  return Buffer.concat(chunks);
}
