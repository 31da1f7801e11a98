import { once } from "node:events";
import { Worker } from "node:worker_threads";
import pLimit from "p-limit";
import { fetchExtra } from "../../runtime/extras/mod.ts";
import { untilAborted } from "../../runtime/lib/async.ts";
import { type ErrorCode, messageOf, ToolError } from "../../runtime/lib/errors.ts";
import type { Notify } from "../../runtime/lib/notice.ts";

export interface Source {
  url: string;
  /** The whole Content-Type header, or "" if there was none. */
  contentType: string;
  bytes: Uint8Array;
  /** Keep menus, banners and the like too. */
  keepsAll?: boolean;
}

export interface Extract {
  title: string;
  content: string;
  /** Set if the page is only a redirect to this URL. */
  movedTo?: string;
}

export type WorkerReply = Extract | { code: ErrorCode; message: string };

const MAX_WORKERS = 2;
const MAX_HEAP_MB = 768;
const IDLE_MS = 60_000;

/** A worker's own timeout is this much longer than its caller's, so that the caller reports the timeout. */
const GRACE_MS = 1000;

/**
 * Converts documents to Markdown in worker threads. Deno terminates a thread only when it is next idle, so each worker
 * has its own timeout, and a cancelled conversion occupies its worker until it is done.
 */
export class Extractor implements AsyncDisposable {
  readonly #seconds: number;
  readonly #notify?: Notify;
  readonly #limit = pLimit(MAX_WORKERS);
  /** The idle workers, each with the timer that will terminate it. */
  readonly #idle = new Map<Worker, ReturnType<typeof setTimeout>>();
  readonly #closing = new AbortController();

  constructor(timeoutSeconds: number, notify?: Notify) {
    this.#seconds = timeoutSeconds;
    this.#notify = notify;
  }

  async extract(source: Source, signal: AbortSignal): Promise<Extract> {
    await fetchExtra("extract", this.#notify, signal);

    const converting = this.#limit(() => {
      signal.throwIfAborted();
      return this.#convert(source);
    });
    return await untilAborted(converting, signal);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#closing.abort(new Error("The runtime was closed."));
    await Promise.all(Array.from(this.#idle.keys(), (worker) => this.#unpark(worker).terminate()));
  }

  async #convert(source: Source): Promise<Extract> {
    const closing = this.#closing.signal;
    closing.throwIfAborted();

    const [idle] = this.#idle.keys();
    const worker = idle ? this.#unpark(idle) : startWorker(Math.ceil(this.#seconds * 1000) + GRACE_MS);
    const timeout = new AbortController();
    const timer = setTimeout(() => timeout.abort(), this.#seconds * 1000);

    worker.postMessage(source);
    const [reply] = await once(worker, "message", { signal: AbortSignal.any([closing, timeout.signal]) })
      .catch((cause) => {
        worker.terminate();
        closing.throwIfAborted();
        throw this.#failure(cause, timeout.signal.aborted);
      })
      .finally(() => clearTimeout(timer)) as [WorkerReply];

    this.#park(worker);
    if ("code" in reply) throw new ToolError(reply.code, reply.message);
    return reply;
  }

  #failure(cause: unknown, timedOut: boolean): ToolError {
    const hint = "Fetch it with http_request, and take what you need.";
    if (timedOut) {
      return new ToolError("timeout", `Reading it took more than ${this.#seconds} s (web.timeout). ${hint}`);
    }
    return new ToolError("failed", `It could not be read: ${messageOf(cause)}. ${hint}`, { cause });
  }

  #park(worker: Worker): void {
    const idleTimer = setTimeout(() => this.#unpark(worker).terminate(), IDLE_MS);
    Deno.unrefTimer(idleTimer);
    worker.unref();
    this.#idle.set(worker, idleTimer);
  }

  #unpark(worker: Worker): Worker {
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

  // An error in an idle worker must not crash the host.
  return worker.on("error", () => {});
}
