import { chacha20 } from "@noble/ciphers/chacha.js";
import { type Job, Kind, MAX_PAYLOAD_BYTES, memoryLimitMessage, type Outcome } from "../../process/frames.ts";
import { dropPermissions } from "./drop_permissions.ts";
import type { HostConnection } from "./host_connection.ts";
import { limitMessageFor, MemoryCap, STACK_LIMIT } from "./limits.ts";

/** An allocation too large for any wasm memory fails without an attempt to grow. */
const OUT_OF_MEMORY = /^(MemoryError$|InternalError: out of memory$)/m;

/** How a script ended, with its result as JSON text. */
export type ScriptResult = { result: string } | { error: string; error_code?: string | null };

export interface Interpreter {
  readonly memory: WebAssembly.Memory;
  /** Runs a script to its end. It throws only if the interpreter itself has crashed. */
  run(job: Job): ScriptResult | Promise<ScriptResult>;
  /** Undoes the last run. Returns false if some of it could not be undone. */
  rewind(): boolean;
}

/** Revokes the process's last permissions, then runs scripts until the interpreter cannot be rewound. */
export async function serve(interpreter: Interpreter, connection: HostConnection): Promise<never> {
  dropPermissions();
  const cap = new MemoryCap(interpreter.memory);
  const entropy = new Entropy();
  entropy.install();
  connection.clock.install();

  while (true) {
    const job = connection.nextJob();
    cap.allow(job.memoryBytes);
    entropy.start(job.seed);

    let outcome: ScriptResult;
    let intact = true;
    try {
      outcome = await interpreter.run(job);
    } catch (error) {
      outcome = crashResult(error);
      intact = false;
    }

    if ("error" in outcome) {
      const isOutOfMemory = cap.reached || OUT_OF_MEMORY.test(outcome.error);
      const limit = isOutOfMemory ? memoryLimitMessage(job.memoryBytes) : limitMessageFor(outcome.error);
      if (limit) outcome = { error: `${outcome.error}\n${limit}`, error_code: "limit_exceeded" };
    }
    connection.send(Kind.done, 0, encodeOutcome(outcome));

    if (!intact || cap.reached || !(job.keep || interpreter.rewind())) Deno.exit(0);
  }
}

function encodeOutcome(outcome: ScriptResult): Uint8Array {
  const json = "result" in outcome ? `{"result":${outcome.result}}` : JSON.stringify(outcome satisfies Outcome);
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
  #seed = "";
  #draws = 0;

  /** Replaces the source behind `os.urandom`, and so behind `uuid` and `secrets`. */
  install(): void {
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
