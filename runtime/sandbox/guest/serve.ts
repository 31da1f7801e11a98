import { chacha20 } from "@noble/ciphers/chacha.js";
import { type Job, Kind, MAX_PAYLOAD_BYTES, memoryLimitMessage, type Outcome } from "../../process/frames.ts";
import { dropPermissions } from "./drop_permissions.ts";
import type { HostLink } from "./host_connection.ts";
import { limitBehind, MemoryCap, STACK_LIMIT } from "./limits.ts";

/** An allocation too large for any wasm memory fails without an attempt to grow. */
const OUT_OF_MEMORY = /^(MemoryError$|InternalError: out of memory$)/m;

/** How a script ended, with its result as JSON text. */
export type Verdict = { result: string } | { error: string; error_code?: string | null };

export interface Interpreter {
  readonly memory: WebAssembly.Memory;
  /** Runs a script to its end. It throws only if the interpreter itself has broken down. */
  run(job: Job): Verdict | Promise<Verdict>;
  /** Undoes the last run, and says whether all of it could be undone. */
  rewind(): boolean;
}

/** Gives up the process's last permission, then runs scripts until it can no longer be made clean. */
export async function serve(interpreter: Interpreter, link: HostLink): Promise<never> {
  dropPermissions();
  const cap = new MemoryCap(interpreter.memory);
  const entropy = new Entropy();
  entropy.install();
  link.clock.install();

  while (true) {
    const job = link.nextJob();
    cap.allow(job.memoryBytes);
    entropy.start(job.seed);

    let verdict: Verdict;
    let intact = true;
    try {
      verdict = await interpreter.run(job);
    } catch (error) {
      verdict = breakdown(error);
      intact = false;
    }

    if ("error" in verdict) {
      const isOutOfMemory = cap.reached || OUT_OF_MEMORY.test(verdict.error);
      const limit = isOutOfMemory ? memoryLimitMessage(job.memoryBytes) : limitBehind(verdict.error);
      if (limit) verdict = { error: `${verdict.error}\n${limit}`, error_code: "limit_exceeded" };
    }
    link.send(Kind.done, 0, encodeOutcome(verdict));

    if (!intact || cap.reached || !(job.keep || interpreter.rewind())) Deno.exit(0);
  }
}

function encodeOutcome(verdict: Verdict): Uint8Array {
  const json = "result" in verdict ? `{"result":${verdict.result}}` : JSON.stringify(verdict satisfies Outcome);
  const bytes = new TextEncoder().encode(json);
  if (bytes.length <= MAX_PAYLOAD_BYTES) return bytes;

  const error = "The script's result is larger than 64 MiB. Write it to files, or return less.";
  return encodeOutcome({ error, error_code: "limit_exceeded" });
}

function breakdown(error: unknown): Verdict {
  const { message = String(error) } = Object(error);

  if (/call stack size/i.test(message)) {
    return { error: `RecursionError: maximum recursion depth exceeded. ${STACK_LIMIT}`, error_code: "limit_exceeded" };
  }
  return { error: `The interpreter stopped: ${message}`, error_code: "failed" };
}

/** The process's random bytes, drawn from each run's seed, so that a run that is taken up again gets the same ones. */
class Entropy {
  #seed = "";
  #draws = 0;

  /** Takes the place of the source behind `os.urandom`, and so behind `uuid` and `secrets`. */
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
