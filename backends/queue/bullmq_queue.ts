import { type Job as QueuedJob, Queue, QueueEvents, WaitingError, Worker } from "bullmq";
import { Redis } from "ioredis";
import { type Job, RowLostError, type RowQueue, type RunJob } from "../../runtime/apps/batch/job.ts";
import type { Trajectory } from "../../runtime/apps/batch/trajectory.ts";
import { ConfigError } from "../../runtime/config/config_error.ts";
import { untilAborted } from "../../runtime/lib/async.ts";
import { messageOf } from "../../runtime/lib/errors.ts";
import { parseJson, stringifyJson } from "../../runtime/lib/json.ts";
import type { Notify } from "../../runtime/lib/notice.ts";
import type { QueueConfig } from "./config.ts";

/** How long a trajectory waits for a batch that has died to be resumed. */
const KEPT_SECONDS = 14 * 24 * 3600;

/** Events can be missed, as when the connection drops, so each job is also looked at this often. */
const LOOK_EVERY_MS = 5000;

/** A row that takes down this many workers is given up on. */
const MAX_WORKERS_LOST = 5;

const WARN_EVERY_MS = 30_000;

/** Jobs travel as JSON text of our own making, which keeps integers of any size. */
type Queued = QueuedJob<string, Trajectory>;

/** A queue on Redis or Valkey. BullMQ holds the leases, and gives the rows of a dead worker to another. */
export async function openBullMqQueue(url: string, config: QueueConfig, notify: Notify): Promise<RowQueue> {
  const { protocol, host } = URL.parse(url) ?? {};
  if (!protocol || !/^(redis|valkey)s?:$/.test(protocol) || !host) {
    throw new ConfigError("The queue must be a URL such as redis://localhost:6379, or rediss:// for TLS.");
  }

  const connection = new Redis(url.replace(/^valkey/, "redis"), { maxRetriesPerRequest: null, lazyConnect: true });
  try {
    await new Promise((resolve, reject) => connection.on("error", reject).connect().then(resolve, reject));
    return new BullMqQueue(connection, config, notify, warner(host, notify));
  } catch (cause) {
    connection.disconnect();
    throw new ConfigError(`Cannot use the queue at ${host}: ${messageOf(cause)}. Check its URL, and that it runs.`);
  }
}

class BullMqQueue implements RowQueue {
  readonly #connection: Redis;
  readonly #config: QueueConfig;
  readonly #notify: Notify;
  readonly #warn: (error: Error) => void;
  readonly #queue: Queue<Queued>;
  /** Wakes whoever waits for each job. */
  readonly #waiting = new Map<string, () => void>();
  /** Why workers have given this batch's rows back. */
  readonly #refusals = new Set<unknown>();
  #events?: QueueEvents;

  constructor(connection: Redis, config: QueueConfig, notify: Notify, warn: (error: Error) => void) {
    this.#connection = connection;
    this.#config = config;
    this.#notify = notify;
    this.#warn = warn;
    this.#queue = new Queue<Queued>(config.name, { connection }).on("error", warn);

    // A server that is back may have lost its jobs.
    connection.on("ready", () => this.#waiting.forEach((wake) => wake()));
  }

  async submit(id: string, job: Job, signal: AbortSignal): Promise<Trajectory> {
    await untilAborted(this.#listen(), signal);

    try {
      while (true) {
        const news = Promise.withResolvers<void>();
        this.#waiting.set(id, news.resolve);

        const trajectory = await untilAborted(this.#look(id, job), signal);
        if (trajectory) return trajectory;

        const timer = setTimeout(news.resolve, LOOK_EVERY_MS);
        await untilAborted(news.promise, signal).finally(() => clearTimeout(timer));
      }
    } finally {
      this.#waiting.delete(id);
      if (signal.aborted && this.#connection.status === "ready") await this.#withdraw(id).catch(this.#warn);
    }
  }

  async forget(id: string, signal: AbortSignal): Promise<void> {
    await untilAborted(this.#queue.remove(id), signal);
  }

  async work(run: RunJob, { concurrency, signal }: { concurrency: number; signal: AbortSignal }): Promise<void> {
    const end = Promise.withResolvers<void>();
    const leaseMs = this.#config.lease_seconds * 1000;

    const worker = new Worker<string, Trajectory>(this.#config.name, async (queued, token, lost) => {
      try {
        return await run(parseJson(queued.data, { envelope: 2 }) as Job, lost!);
      } catch (error) {
        if (!lost?.aborted) end.reject(error);
        if (error instanceof ConfigError) await queued.updateProgress(error.message);
        await queued.moveToWait(token);
        throw new WaitingError();
      }
    }, {
      connection: this.#connection,
      concurrency,
      lockDuration: leaseMs,
      stalledInterval: leaseMs / 2,
      maxStalledCount: MAX_WORKERS_LOST,
    });

    // Another worker has such a row by now, and only its trajectory will count.
    worker.on("lockRenewalFailed", (ids) => ids.forEach((id) => worker.cancelJob(id)));
    worker.on("error", this.#warn);

    try {
      await untilAborted(end.promise, signal);
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      await worker.close(this.#connection.status !== "ready");
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all([this.#events?.close(), this.#queue.close()]);
    this.#connection.disconnect();
  }

  /**
   * The job's trajectory, if it has one. A job that the server does not have, or has lost, is added; one
   * that waits from an earlier sitting takes this one's settings.
   */
  async #look(id: string, job: Job): Promise<Trajectory | undefined> {
    const queued = await this.#queue.getJob(id);
    const data = stringifyJson(job);

    if (queued && !queued.finishedOn && queued.data !== data) await queued.updateData(data);
    if (!queued) {
      const kept = { age: KEPT_SECONDS };
      await this.#queue.add("row", data, { jobId: id, removeOnComplete: kept, removeOnFail: kept });
    }
    if (queued?.finishedOn && !queued.returnvalue) {
      throw new RowLostError(`No worker could finish the row: ${queued.failedReason}.`);
    }
    return queued?.returnvalue ?? undefined;
  }

  /** A job that a worker has, or has finished, stays to be collected. */
  async #withdraw(id: string): Promise<void> {
    if (await this.#queue.getJobState(id) === "waiting") await this.#queue.remove(id);
  }

  #listen(): Promise<unknown> {
    const wake = ({ jobId }: { jobId: string }) => this.#waiting.get(jobId)?.();

    this.#events ??= new QueueEvents(this.#config.name, { connection: this.#connection })
      .on("completed", wake).on("failed", wake).on("error", this.#warn)
      .on("progress", ({ jobId, data }) => this.#waiting.has(jobId) && this.#tellRefusal(data));
    return this.#events.waitUntilReady();
  }

  /** A job has no progress but this. */
  #tellRefusal(reason: unknown): void {
    if (this.#refusals.has(reason)) return;

    this.#refusals.add(reason);
    this.#notify({ level: "warning", message: `A worker gave its rows back and stopped: ${reason}` });
  }
}

/** The client keeps trying to reach a server that has gone, and reports each try. */
function warner(host: string, notify: Notify): (error: Error) => void {
  let warnedAt = -Infinity;

  return (error) => {
    if (Date.now() - warnedAt < WARN_EVERY_MS) return;

    warnedAt = Date.now();
    notify({ level: "warning", message: `The queue at ${host} failed: ${error.message}. Trying again.` });
  };
}
