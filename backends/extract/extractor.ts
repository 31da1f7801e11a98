import { once } from "node:events";
import { Worker } from "node:worker_threads";
import pLimit from "p-limit";
import { untilAborted } from "../../runtime/lib/async.ts";
import { messageOf, ToolError } from "../../runtime/lib/errors.ts";
import type { Extract, Source } from "./to_markdown.ts";
import type { Answer } from "./worker.ts";

const MAX_WORKERS = 2;
const MAX_HEAP_MB = 768;
const IDLE_MS = 60_000;

/** How much later than its caller a thread gives up, so that it is the caller who reports the timeout. */
const GRACE_MS = 1000;

/**
 * Turns documents into Markdown in threads of their own. Deno ends a thread only when that is next idle, so each has its
 * own time limit, and a document whose caller has left keeps its turn until it is done.
 */
export class Extractor implements AsyncDisposable {
  readonly #seconds: number;
  readonly #inTurn = pLimit(MAX_WORKERS);
  /** Each with the timer that will retire it. */
  readonly #idle = new Map<Worker, ReturnType<typeof setTimeout>>();
  readonly #closing = new AbortController();

  constructor(secondsForEach: number) {
    this.#seconds = secondsForEach;
  }

  extract(source: Source, signal: AbortSignal): Promise<Extract> {
    const converting = this.#inTurn(() => {
      signal.throwIfAborted();
      return this.#convert(source);
    });
    return untilAborted(converting, signal);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#closing.abort(new Error("The runtime was closed."));
    await Promise.all(Array.from(this.#idle.keys(), (worker) => this.#wake(worker).terminate()));
  }

  async #convert(source: Source): Promise<Extract> {
    const closing = this.#closing.signal;
    closing.throwIfAborted();

    const [idle] = this.#idle.keys();
    const worker = idle ? this.#wake(idle) : startWorker(Math.ceil(this.#seconds * 1000) + GRACE_MS);
    const late = new AbortController();
    const timer = setTimeout(() => late.abort(), this.#seconds * 1000);

    worker.postMessage(source);
    const [answer] = await once(worker, "message", { signal: AbortSignal.any([closing, late.signal]) })
      .catch((cause) => {
        worker.terminate();
        closing.throwIfAborted();
        throw this.#failure(cause, late.signal.aborted);
      })
      .finally(() => clearTimeout(timer)) as [Answer];

    this.#rest(worker);
    if ("code" in answer) throw new ToolError(answer.code, answer.message);
    return answer;
  }

  #failure(cause: unknown, isLate: boolean): ToolError {
    const instead = "Fetch it with http_request, and take what you need.";
    if (isLate) {
      return new ToolError("timeout", `Reading it took more than ${this.#seconds} s (web.timeout). ${instead}`);
    }
    return new ToolError("failed", `It could not be read: ${messageOf(cause)}. ${instead}`, { cause });
  }

  #rest(worker: Worker): void {
    const retirement = setTimeout(() => this.#wake(worker).terminate(), IDLE_MS);
    Deno.unrefTimer(retirement);
    worker.unref();
    this.#idle.set(worker, retirement);
  }

  #wake(worker: Worker): Worker {
    clearTimeout(this.#idle.get(worker));
    this.#idle.delete(worker);
    worker.ref();
    return worker;
  }
}

function startWorker(limitMs: number): Worker {
  const worker = new Worker(new URL("./worker.ts", import.meta.url), {
    workerData: limitMs,
    resourceLimits: { maxOldGenerationSizeMb: MAX_HEAP_MB },
  });

  // An error that comes while it rests must not end the host.
  return worker.on("error", () => {});
}
