import type { ContainerProcess, ModalClient, Sandbox } from "modal";
import { settlesWithin } from "../../../../runtime/lib/async.ts";
import { ToolError } from "../../../../runtime/lib/errors.ts";
import type { Notify } from "../../../../runtime/lib/notice.ts";
import { IS_HELD } from "../../remote/transport.ts";
import type { Plan } from "../plan.ts";
import type { Operations, OutputName } from "../protocol.ts";
import { createClient, explain, findOrCreate, isRunning } from "./client.ts";
import KEEP_AWAKE from "./keep_awake.sh" with { type: "text" };

/** Less than the shortest idle timeout, and enough for a run of calls to share one keeper. */
const KEEPER_DELAY_MS = 500;

/** Runs scripts in the plan's sandbox, which it replaces whenever it finds that it has ended. */
export class SandboxRunner implements Operations {
  readonly #notify: Notify;
  readonly #scripts = new Map<number, Promise<RunningScript>>();
  #opened: { client: ModalClient; plan: Plan } | undefined;
  #sandbox: Sandbox | undefined;
  #waking: Promise<Sandbox> | undefined;
  #keeperTimer: ReturnType<typeof setTimeout> | undefined;
  #releasing: Promise<void> | undefined;

  constructor(notify: Notify) {
    this.#notify = notify;
  }

  async open(plan: Plan, sandboxId?: string): Promise<string> {
    this.#opened ??= { client: createClient(plan, this.#notify), plan };
    if (sandboxId) this.#sandbox = await this.#opened.client.sandboxes.fromId(sandboxId);
    return (this.#sandbox ?? await this.#wake()).sandboxId;
  }

  async start(script: number, text: string): Promise<void> {
    // A start that fails may have run the script, so the sandbox is checked before it and nothing is retried after.
    const starting = this.#wake()
      .then((sandbox) => sandbox.exec(["bash", "-c", text], { mode: "binary" }))
      .then((process) => new RunningScript(process), (error) => Promise.reject(explain(error, "start the command")));

    this.#scripts.set(script, starting);
    await starting;
  }

  async write(script: number, bytes: Uint8Array): Promise<void> {
    const running = await this.#scripts.get(script);
    if (!running) throw new Error("The channel is closed.");
    await running.write(bytes);
  }

  async endInput(script: number): Promise<void> {
    await (await this.#scripts.get(script))?.endInput();
  }

  async read(script: number, output: OutputName): Promise<Uint8Array | undefined> {
    return await (await this.#scripts.get(script))?.read(output);
  }

  async close(script: number): Promise<void> {
    await this.#scripts.get(script)?.then((running) => running.close(), () => {});
    this.#scripts.delete(script);
    if (this.#opened?.plan.kept) this.#keeperTimer ??= setTimeout(() => this.#keepAwake(), KEEPER_DELAY_MS);
  }

  release(): Promise<void> {
    return this.#releasing ??= this.#release();
  }

  #wake(): Promise<Sandbox> {
    return this.#waking ??= this.#running()
      .catch((error: unknown) => Promise.reject(explain(error, "start a sandbox")))
      .finally(() => this.#waking = undefined);
  }

  async #running(): Promise<Sandbox> {
    if (!this.#opened || this.#releasing) throw new ToolError("unavailable", "The Modal backend is not open.");
    const { client, plan } = this.#opened;

    if (this.#sandbox) {
      if (await isRunning(this.#sandbox)) return this.#sandbox;
      if (!plan.kept) {
        throw new ToolError("unavailable", "This row's Modal sandbox has ended, with its files. Run the row again.");
      }
    }

    // The SDK drops the idle connection to the old one by itself.
    return this.#sandbox = await findOrCreate(client, plan, this.#notify);
  }

  /** Whatever just ran may have left a background process. If the sandbox has ended, there is none to keep. */
  async #keepAwake(): Promise<void> {
    clearTimeout(this.#keeperTimer);
    this.#keeperTimer = undefined;

    const command = ["bash", "-c", KEEP_AWAKE, "talaria-keep-awake", IS_HELD];
    await this.#sandbox?.exec(command, { stdout: "ignore", stderr: "ignore" }).catch(() => {});
  }

  async #release(): Promise<void> {
    await Promise.allSettled([this.#waking, ...[...this.#scripts.keys()].map((script) => this.close(script))]);

    if (!this.#opened?.plan.kept) await this.#sandbox?.terminate();
    else if (this.#keeperTimer !== undefined) await this.#keepAwake();
  }
}

/** The SDK retries for ten seconds if the sandbox is out of reach. */
const CLOSE_WAIT_MS = 2000;

class RunningScript {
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
