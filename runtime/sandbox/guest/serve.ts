import { chacha20 } from "@noble/ciphers/chacha.js";
import {
  type Job,
  Kind,
  type Language,
  MAX_PAYLOAD_BYTES,
  memoryLimitMessage,
  type Outcome,
} from "../../process/frames.ts";
import { dateZone } from "./date_zone.ts";
import { HeapImage, type Region } from "./heap_image.ts";
import { type HostConnection, sendReady } from "./host_connection.ts";
import { limitMessageFor, MemoryCap, STACK_LIMIT } from "./limits.ts";
import { isolate } from "./process/isolate.ts";
import { DAMAGED_STATUS, guestOptions } from "./process/options.ts";
import { OwnScript } from "./process/own_script.ts";
import { WrittenPages } from "./process/written_pages.ts";

/** Wasm memory never shrinks, so a process that has grown by more than this is not rewound. */
const MAX_GROWTH_BYTES = 80 * 1024 * 1024;

/** An allocation too large for any wasm memory fails without an attempt to grow. */
const OUT_OF_MEMORY = /^(MemoryError$|InternalError: out of memory$)/m;

/** How a script ended. `result` is JSON text. `result_repr` shows a value that is not JSON data. */
export type ScriptResult = { result: string; result_repr?: string } | { error: string; error_code?: string | null };

export interface Interpreter {
  readonly language: Language;
  readonly memory: WebAssembly.Memory;
  /** Runs a script to its end. It throws only if the interpreter itself has crashed. */
  run(job: Job): ScriptResult | Promise<ScriptResult>;
  /** The memory that a run can change, and that the next would notice. */
  liveRegions(): Region[];
  /** Undoes what the last run did outside that memory. Returns false if some of it could not be undone. */
  reset(): boolean;
  /** Imports `GuestOptions.preload`. The process has no permissions by then. */
  preload?(): void;
  /** Throws if a file that the interpreter loads from is damaged. */
  checkFiles?(): void;
}

/** Isolates the process, then runs scripts until one is its last. */
export async function serve(interpreter: Interpreter, connection: HostConnection): Promise<never> {
  const options = guestOptions();
  const jobs = new JobRunner(interpreter, connection);

  try {
    await isolate(options, {
      scripts: (options.warmUp ?? []).map((path) => Deno.readTextFileSync(path)),
      trackWrites: (libc) => jobs.writtenPages = new WrittenPages(libc, interpreter.memory),
      preload: () => interpreter.preload?.(),
      runOwn: (code) => jobs.runOwn(code),
      exitIfDamaged: () => jobs.exitIfDamaged(),
    });

    while (await jobs.runNext()) sendReady();
    return Deno.exit(0);
  } catch (error) {
    // Deno would report this from its event loop, which no longer works in a forked process.
    console.error(String(error));
    return Deno.exit(1);
  }
}

class JobRunner {
  writtenPages?: WrittenPages;
  readonly #interpreter: Interpreter;
  readonly #connection: HostConnection;
  readonly #cap: MemoryCap;
  readonly #entropy = new Entropy();
  #image?: HeapImage;

  constructor(interpreter: Interpreter, connection: HostConnection) {
    this.#interpreter = interpreter;
    this.#connection = connection;
    this.#cap = new MemoryCap(interpreter.memory);
    this.#entropy.install();
    connection.clock.install({ microseconds: interpreter.language === "python" });
    if (interpreter.language !== "python") dateZone.install();
  }

  /** Runs the host's next script. Returns whether the process can run another. */
  async runNext(): Promise<boolean> {
    const interpreter = this.#interpreter;
    const cap = this.#cap;

    const job = this.#connection.nextJob();
    if (job.rewind) this.#image ??= new HeapImage(interpreter.memory, interpreter.liveRegions());
    else this.writtenPages?.close();
    cap.allow(job.memoryBytes);
    this.#entropy.start(job.seed);
    dateZone.start(job.timeZone);

    let outcome: ScriptResult;
    let isIntact = true;
    try {
      outcome = await interpreter.run(job);
    } catch (error) {
      this.exitIfDamaged();
      outcome = crashResult(error);
      isIntact = false;
    }

    if ("error" in outcome) {
      const isOutOfMemory = cap.reached || OUT_OF_MEMORY.test(outcome.error);
      const limit = isOutOfMemory ? memoryLimitMessage(job.memoryBytes) : limitMessageFor(outcome.error);
      if (limit) outcome = { error: `${outcome.error}\n${limit}`, error_code: "limit_exceeded" };
    }
    this.#connection.send(Kind.done, 0, encodeOutcome(outcome));

    if (!job.keep && !job.rewind) this.#connection.waitForEnd();
    return isIntact && !cap.reached && (job.keep || (job.rewind === true && this.#rewind()));
  }

  /** Runs a script of our own, without the host, and undoes it. It throws if the script fails. */
  async runOwn(code: string): Promise<void> {
    const script = new OwnScript({ language: this.#interpreter.language, code });

    this.#connection.switchTo(script);
    const isClean = await this.runNext();
    this.#connection.switchTo();

    const failure = script.outcome?.error ?? (!isClean && "It could not be undone.");
    if (failure) throw new Error(`A built-in script failed. ${failure}`);
  }

  exitIfDamaged(): void {
    try {
      this.#interpreter.checkFiles?.();
    } catch (error) {
      console.error((error as Error).message);
      Deno.exit(DAMAGED_STATUS);
    }
  }

  #rewind(): boolean {
    if (this.#cap.growth > MAX_GROWTH_BYTES || !this.#interpreter.reset()) return false;

    const written = this.writtenPages?.read();
    if (written) this.#image!.restoreWritten(written);
    else this.#image!.restore();
    return true;
  }
}

function encodeOutcome(outcome: ScriptResult): Uint8Array {
  const json = "result" in outcome
    ? `{"result":${outcome.result},"result_repr":${JSON.stringify(outcome.result_repr ?? null)}}`
    : JSON.stringify(outcome satisfies Outcome);
  const bytes = new TextEncoder().encode(json);
  if (bytes.length <= MAX_PAYLOAD_BYTES) return bytes;

  const error = "The script's result is larger than 64 MiB. Write it to files, or return less.";
  return encodeOutcome({ error, error_code: "limit_exceeded" });
}

function crashResult(error: unknown): ScriptResult {
  const { message = String(error) } = Object(error);

  if (/call stack size/i.test(message)) {
    return { error: `RecursionError: maximum recursion depth exceeded. ${STACK_LIMIT}`, error_code: "limit_exceeded" };
  }
  return { error: `The interpreter stopped: ${message}`, error_code: "failed" };
}

/** Derives the process's random bytes from each run's seed, so that a resumed or replayed run gets the same ones. */
class Entropy {
  #seed = "0".repeat(64);
  #draws = 0;

  /** Replaces the source behind `os.urandom`, and so behind `uuid` and `secrets`. */
  install(): void {
    // V8's own generator would start from the same state in every forked process.
    Math.random = () => new DataView(this.draw(4).buffer).getUint32(0) / 2 ** 32;

    crypto.getRandomValues = (view) => {
      new Uint8Array(view.buffer, view.byteOffset, view.byteLength).set(this.draw(view.byteLength));
      return view;
    };
  }

  start(seed: string): void {
    this.#seed = seed;
    this.#draws = 0;
  }

  draw(length: number): Uint8Array {
    const nonce = new Uint8Array(Uint32Array.of(++this.#draws, 0, 0).buffer);
    return chacha20(Uint8Array.fromHex(this.#seed), nonce, new Uint8Array(length));
  }
}
