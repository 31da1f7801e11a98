import { settlesWithin } from "../../../runtime/lib/async.ts";
import { CappedOutput } from "../../../runtime/lib/capped_output.ts";
import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";
import { encodeFrame, type Frame, FrameDecoder, MAX_PAYLOAD_BYTES } from "../../../runtime/process/frames.ts";
import type { Shell } from "../shell/terminal_backend.ts";

const DIAGNOSTIC_BYTES = 2000;

/** How long the relay has to end the script's processes, and a dead shell's outputs have to end. */
const GRACE_MS = 1000;

/** A shell that speaks in frames. Disposing of it ends all that it started. */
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
    this.ended = this.#attend();
  }

  /** Resolves once the stream has taken the bytes. A dead shell shows in `ended`, not here. */
  write(bytes: Uint8Array): Promise<void> {
    return this.#input.write(bytes).catch(() => {});
  }

  send(kind: number, id: number, payload: string | Uint8Array): Promise<void> {
    return this.write(encodeFrame(kind, id, payload));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    // Only the relay can find the processes that left the session, so it is asked first.
    this.#input.close().catch(() => {});
    await settlesWithin(this.ended, GRACE_MS);

    await this.#shell.kill();
    await Promise.allSettled([this.#stdout.cancel(), this.#stderr.cancel()]);
  }

  async #attend(): Promise<{ status: number; diagnostics: string }> {
    const decoder = new FrameDecoder(MAX_PAYLOAD_BYTES);
    const diagnostics = new CappedOutput(DIAGNOSTIC_BYTES);

    const frames = drain(this.#stdout, (chunk) => {
      for (const frame of decoder.push(chunk)) this.onFrame(frame);
    }).catch((cause) => {
      throw new ToolError("failed", `The script's process broke the protocol: ${messageOf(cause)}`, { cause });
    });
    const drained = Promise.all([frames, drain(this.#stderr, (chunk) => diagnostics.write(chunk))]);
    const status = await Promise.race([this.#shell.exited, drained.then(() => this.#shell.exited)]);

    // After a clean exit the last frame is on its way, however slow the link.
    await (status === 0 ? frames : settlesWithin(drained, GRACE_MS));
    return { status, diagnostics: diagnostics.text().trim() };
  }
}

async function drain(reader: ReadableStreamDefaultReader<Uint8Array>, take: (chunk: Uint8Array) => void) {
  for (let next = await reader.read(); !next.done; next = await reader.read()) take(next.value);
}
