import type { ContainerProcess } from "modal";
import { settlesWithin } from "../../../../runtime/lib/async.ts";
import type { OutputName } from "../protocol.ts";

/** The SDK retries for ten seconds if the sandbox is out of reach. */
const CLOSE_WAIT_MS = 2000;

export class RunningScript {
  readonly #input: WritableStreamDefaultWriter<Uint8Array>;
  readonly #outputs: Record<OutputName, ReadableStreamDefaultReader<Uint8Array>>;
  #ending: Promise<void> | undefined;

  constructor({ stdin, stdout, stderr }: ContainerProcess<Uint8Array>) {
    this.#input = stdin.getWriter();
    this.#outputs = { stdout: stdout.getReader(), stderr: stderr.getReader() };
  }

  write(bytes: Uint8Array): Promise<void> {
    return this.#input.write(bytes);
  }

  /** The SDK's `closeStdin` always claims offset 0, so it is wrong once anything has been written. */
  endInput(): Promise<void> {
    return this.#ending ??= this.#input.close().catch(() => {});
  }

  read(output: OutputName): Promise<Uint8Array | undefined> {
    return this.#outputs[output].read().then(({ value }) => value, () => undefined);
  }

  async close(): Promise<void> {
    // A script that is left waiting for input would keep the sandbox awake.
    const { stdout, stderr } = this.#outputs;
    const released = Promise.allSettled([this.endInput(), stdout.cancel(), stderr.cancel()]);
    await settlesWithin(released, CLOSE_WAIT_MS);
  }
}
