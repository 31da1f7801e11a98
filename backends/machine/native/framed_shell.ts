import { settlesWithin } from "../../../runtime/lib/async.ts";
import { CappedOutput } from "../../../runtime/lib/capped_output.ts";
import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";
import { encodeFrame, type Frame, FrameDecoder, MAX_PAYLOAD_BYTES } from "../../../runtime/process/frames.ts";
import type { Shell } from "../shell/terminal_backend.ts";

const DIAGNOSTIC_BYTES = 2000;

/** How long to wait for the relay to kill the script's processes, or for a dead shell's outputs to end. */
const GRACE_MS = 1000;

/** A shell whose stdin and stdout carry frames. Disposing of it kills everything that it started. */
export class FramedShell implements AsyncDisposable {
  /** Receives each frame. If it throws, the shell has broken the protocol. */
  onFrame: (frame: Frame) => void = () => {};

  /** How the shell ended, after its last frame. Rejects with a `ToolError` if it is lost or breaks the protocol. */
  readonly ended: Promise<{ status: number; diagnostics: string }>;

  readonly #shell: Shell;
  readonly #input: WritableStreamDefaultWriter<Uint8Array>;
  readonly #stdout: ReadableStreamDefaultReader<Uint8Array>;
  readonly #stderr: ReadableStreamDefaultReader<Uint8Array>;

  constructor(shell: Shell) {
    this.#shell = shell;
    this.#input = shell.stdin.getWriter();
    this.#stdout = shell.stdout.getReader();
    this.#stderr = shell.stderr.getReader();
    this.ended = this.#readUntilExit();
  }

  /** Resolves once the stream has taken the bytes. A dead shell shows in `ended`, not here. */
  write(bytes: Uint8Array): Promise<void> {
    return this.#input.write(bytes).catch(() => {});
  }

  send(kind: number, id: number, payload: string | Uint8Array): Promise<void> {
    return this.write(encodeFrame(kind, id, payload));
  }

  setIdle(isIdle: boolean): void {
    this.#shell.setIdle?.(isIdle);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.setIdle(false);

    // Only the relay can find processes that left the session. Closing its input tells it to kill them.
    this.#input.close().catch(() => {});
    await settlesWithin(this.ended, GRACE_MS);

    await this.#shell.kill();
    await Promise.allSettled([this.#stdout.cancel(), this.#stderr.cancel()]);
  }

  async #readUntilExit(): Promise<{ status: number; diagnostics: string }> {
    const decoder = new FrameDecoder(MAX_PAYLOAD_BYTES);
    const diagnostics = new CappedOutput(DIAGNOSTIC_BYTES);

    const frames = drain(this.#stdout, (chunk) => {
      for (const frame of decoder.push(chunk)) this.onFrame(frame);
    }).catch((cause) => {
      throw new ToolError("failed", `The script's process broke the protocol: ${messageOf(cause)}`, { cause });
    });
    const drained = Promise.all([frames, drain(this.#stderr, (chunk) => diagnostics.write(chunk))]);
    const status = await Promise.race([this.#shell.exited, drained.then(() => this.#shell.exited)]);

    // After a clean exit the last frame has been sent, so wait for it however slow the connection is.
    await (status === 0 ? frames : settlesWithin(drained, GRACE_MS));
    return { status, diagnostics: diagnostics.text().trim() };
  }
}

async function drain(reader: ReadableStreamDefaultReader<Uint8Array>, take: (chunk: Uint8Array) => void) {
  for (let next = await reader.read(); !next.done; next = await reader.read()) take(next.value);
}
