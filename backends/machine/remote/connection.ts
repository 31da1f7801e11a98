import { Buffer } from "node:buffer";
import { untilAborted } from "../../../runtime/lib/async.ts";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { MAX_FRAME_BYTES } from "../../../runtime/lib/limits.ts";
import { expandHome } from "../../../runtime/lib/paths.ts";
import { quote } from "../../../runtime/lib/shell.ts";
import { SpareShell } from "../shell/spare_shell.ts";
import type { Shell, StartOptions } from "../shell/terminal_backend.ts";
import { ControlShell, type Helper, LIBRARY, type ShellReply } from "./control_shell.ts";
import { RemoteShell, type ShellSupervisor, WRAPPER } from "./remote_shell.ts";
import type { Channel, RemoteTransport } from "./transport.ts";

/** A larger input gets its own channel, where it needs no encoding and delays no other request. */
const MAX_INLINE_BYTES = 128 * 1024;

const CLOSE_TIMEOUT_MS = 3000;

export interface RunOptions {
  signal?: AbortSignal;
  input?: Uint8Array;
  /** The request may take long, so it gets its own channel and does not block the control shell. */
  isSlow?: boolean;
}

/** Builds shells and short requests on the channels of a transport. */
export class RemoteConnection implements AsyncDisposable {
  readonly transport: RemoteTransport;
  readonly #passed: Readonly<Record<string, string>>;
  readonly #closing = new AbortController();
  readonly #supervisor: ShellSupervisor;
  readonly #spare = new SpareShell<RemoteShell>({
    start: async (script) => {
      const channel = await this.transport.execIfFree?.(WRAPPER);
      return channel && this.#shellOn(channel, script);
    },
    discard: (shell) => shell.stdin.close(),
  });
  #control?: ControlShell;
  #opening?: Promise<ControlShell>;

  constructor(transport: RemoteTransport, passed: Readonly<Record<string, string>>) {
    this.transport = transport;
    this.#passed = passed;

    const hasJobs = async (shell: string) => (await this.run(`kill -0 -- -${parseInt(shell)}`)).status === 0;
    this.#supervisor = {
      closing: this.#closing.signal,
      watch: (shell) => this.watch(shell),
      kill: async (shell) => void await this.run(`end_tree ${shell}`),
      hasJobs: transport.isMetered ? undefined : hasJobs,
    };
  }

  async start(script: string, { signal, isCommand, waitsForInput }: StartOptions): Promise<Shell> {
    signal.throwIfAborted();

    // Open the control shell first. Otherwise commands could take every channel, leaving none to kill them through.
    if (!this.transport.isMetered) await untilAborted(this.#controlShell(), signal);

    const shell = await this.#spare.take(script) ??
      this.#shellOn(await this.transport.exec(WRAPPER, { signal, isCommand }), script);
    if (waitsForInput && this.transport.execIfFree) this.#spare.noteCommand(script);
    return shell;
  }

  /** Runs shell text that may call the functions of `files.sh` and `end_tree.sh`. */
  async run(text: string, { signal = this.#closing.signal, input, isSlow }: RunOptions = {}): Promise<ShellReply> {
    signal.throwIfAborted();
    if (this.transport.isMetered || isSlow || (input?.length ?? 0) > MAX_INLINE_BYTES) {
      return this.#runOnOwnChannel(text, signal, input);
    }

    const control = await untilAborted(this.#controlShell(), signal);
    const request = input ? `printf %s '${input.toBase64()}' | base64 -d | { ${text}; }` : text;
    return await untilAborted(control.run(request), signal);
  }

  /**
   * Starts a helper, which may call the same functions. If there is a control shell, the helper shares its channel, so
   * it never competes with commands for one. Close one helper before starting the next.
   */
  async startHelper(script: string, signal: AbortSignal): Promise<Helper> {
    signal.throwIfAborted();
    if (this.transport.isMetered) return helperOnChannel(this.transport, `${LIBRARY}\n${script}`, signal);

    return (await untilAborted(this.#controlShell(), signal)).startHelper(script, signal);
  }

  /** Arranges for a shell's processes to be killed if the host dies or its connection drops. */
  watch(shell: string): Disposable {
    const control = this.#control;
    control?.send(`watch ${shell}\n`);
    return { [Symbol.dispose]: () => control?.sendSoon(`forget ${shell}\n`) };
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
    await this.#control?.close(CLOSE_TIMEOUT_MS);
    await this.transport[Symbol.asyncDispose]();
  }

  #shellOn(channel: Channel, script: string): RemoteShell {
    return new RemoteShell(channel, this.#supervisor, script, this.#passed);
  }

  #controlShell(): Promise<ControlShell> {
    if (this.#control?.isAlive) return Promise.resolve(this.#control);
    this.#closing.signal.throwIfAborted();

    return this.#opening ??= ControlShell.open(this.transport, this.#closing.signal)
      .then((opened) => this.#control = opened)
      .finally(() => this.#opening = undefined);
  }

  async #runOnOwnChannel(text: string, signal: AbortSignal, input: Uint8Array = new Uint8Array()): Promise<ShellReply> {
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

/** The script is kept out of the process list, where a `pkill -f` could match any of its words. */
const RUN_FROM_INPUT = `IFS= read -rd '' script && eval "$script" 2>&1`;

/** Starts a helper on a channel of its own. */
async function helperOnChannel(transport: RemoteTransport, script: string, signal: AbortSignal): Promise<Helper> {
  const channel = await transport.exec(RUN_FROM_INPUT, { signal });
  const input = channel.stdin.getWriter();
  channel.stderr.pipeTo(new WritableStream()).catch(() => {});

  function send(text: string): void {
    input.write(new TextEncoder().encode(text)).catch(() => channel.close());
  }

  function close(): Promise<void> {
    input.close().catch(() => {});
    return channel.close();
  }

  send(`${script}\0`);
  return { send, output: channel.stdout, close };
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
