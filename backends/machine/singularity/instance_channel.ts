import { Buffer } from "node:buffer";
import { untilAborted } from "../../../runtime/lib/async.ts";
import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";
import type { Channel } from "../remote/transport.ts";
import { type Apptainer, errorTail } from "./apptainer.ts";

const MARK = "talaria-begins";
const MAX_PREFACE_BYTES = 4096;

/**
 * The mark separates a script's output from that of Apptainer and the image. Without the mark, the script has not run.
 * `setsid` is needed because a session that began outside the container has no id inside it to find its processes by.
 */
const PRELUDE = `printf ${MARK}; printf ${MARK} >&2; exec $(type -P setsid) bash -c "$1" bash`;

/** One `apptainer exec`. */
export class InstanceChannel implements Channel {
  readonly stdin: WritableStream<Uint8Array>;
  readonly stdout: ReadableStream<Uint8Array>;
  readonly stderr: ReadableStream<Uint8Array>;
  readonly ended: Promise<unknown>;

  readonly #process: Deno.ChildProcess;
  readonly #input: WritableStreamDefaultWriter<Uint8Array>;
  readonly #outputs: readonly [MarkedOutput, MarkedOutput];

  constructor(apptainer: Apptainer, name: string, script: string) {
    this.#process = spawn(apptainer, name, script);
    this.ended = this.#process.status;

    const input = this.#input = this.#process.stdin.getWriter();
    this.stdin = new WritableStream({
      write: (chunk) => input.write(chunk),
      close: () => input.close(),
      abort: (reason) => input.abort(reason),
    });

    this.#outputs = [new MarkedOutput(this.#process.stdout), new MarkedOutput(this.#process.stderr)];
    this.stdout = this.#outputs[0].rest;
    this.stderr = this.#outputs[1].rest;
  }

  /** Waits for the script to begin. If it never will, gives what Apptainer said. */
  async begin(signal: AbortSignal): Promise<string | undefined> {
    let hasBegun = false;

    try {
      const [stdout, stderr] = await untilAborted(Promise.all(this.#outputs.map((output) => output.skip())), signal);
      hasBegun = stdout === undefined;
      return hasBegun ? undefined : errorTail(stderr ?? "");
    } finally {
      if (!hasBegun) await this.close();
    }
  }

  async close(): Promise<void> {
    this.#process.unref();

    // It waits for a write in progress, which a script that does not read would hold up for ever.
    this.#input.abort().catch(() => {});
    await Promise.all(this.#outputs.map((output) => output.close()));
  }
}

class MarkedOutput {
  readonly rest: ReadableStream<Uint8Array>;
  readonly #reader: ReadableStreamDefaultReader<Uint8Array>;
  #first?: Uint8Array;

  constructor(stream: ReadableStream<Uint8Array>) {
    this.#reader = stream.getReader();

    this.rest = new ReadableStream({
      pull: async (controller) => {
        const chunk = this.#first ?? await this.#read();
        this.#first = undefined;

        if (chunk) controller.enqueue(chunk);
        else controller.close();
      },
      cancel: () => this.close(),
    }, { highWaterMark: 0 });
  }

  /** Reads past the mark. If there is none, gives the last of what came instead. */
  async skip(): Promise<string | undefined> {
    let seen = Buffer.alloc(0);

    for (let chunk = await this.#read(); chunk; chunk = await this.#read()) {
      seen = Buffer.concat([seen.subarray(-MAX_PREFACE_BYTES), chunk]);
      const start = seen.indexOf(MARK);
      if (start === -1) continue;

      if (seen.length > start + MARK.length) this.#first = new Uint8Array(seen.subarray(start + MARK.length));
      return undefined;
    }
    return seen.toString();
  }

  close(): Promise<void> {
    return this.#reader.cancel().catch(() => {});
  }

  #read(): Promise<Uint8Array | undefined> {
    return this.#reader.read().then(({ value }) => value, () => undefined);
  }
}

function spawn({ path, env }: Apptainer, name: string, script: string): Deno.ChildProcess {
  const options = ["--no-privs", "--cleanenv", "--pwd=/"];

  try {
    return new Deno.Command(path, {
      args: ["--silent", "exec", ...options, `instance://${name}`, "bash", "-c", PRELUDE, "bash", script],
      cwd: "/",
      env,
      clearEnv: true,
      // Or else commands could open the user's terminal, and would get its signals.
      detached: true,
      stdin: "piped",
      stdout: "piped",
      stderr: "piped",
    }).spawn();
  } catch (cause) {
    throw new ToolError("unavailable", `Could not start ${path}: ${messageOf(cause)}`, { cause });
  }
}
