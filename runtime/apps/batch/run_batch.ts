import { basename, resolve } from "node:path";
import { ConfigError } from "../../config/config_error.ts";
import { mapConcurrently } from "../../lib/async.ts";
import { unlessThrown } from "../../lib/errors.ts";
import type { Notify } from "../../lib/notice.ts";
import { checkBaseUrl } from "../agent/model.ts";
import type { FinishRow } from "./finish_row.ts";
import type { Job, OpenQueue, RunJob } from "./job.ts";
import { type BatchOptions, DEFAULT_CONCURRENCY } from "./options.ts";
import { OutputFolder } from "./output/output_folder.ts";
import { SaveQueue } from "./output/save_queue.ts";
import { type Manifest, STATISTICS } from "./output/saved_batch.ts";
import type { BatchSummary } from "./output/statistics.ts";
import { hasFailed, lacksReasoning, type Trajectory } from "./output/trajectory.ts";
import { QueuedRows } from "./queued_rows.ts";
import type { KnownBatches } from "./results/known_batches.ts";
import { sampleKey, withSamples } from "./samples.ts";
import { type Settings, settingsToResume } from "./setting_changes.ts";

/** How many rows wait in a queue at once: enough to keep many workers busy, and little for the server to hold. */
const DEFAULT_QUEUE_WINDOW = 256;

/** A file of the wrong kind has nothing but bad rows. */
const MAX_BAD_ROWS_SHOWN = 100;

interface Deps {
  /** Reads the whole dataset, from its start. */
  jobs(onBadRow: (message: string) => void): AsyncIterable<Job>;
  /** What the options say of the settings. */
  settings: Settings;
  /** The options that a later resume may leave out. */
  remembered: Manifest["options"];
  /** Opens the model, and gives its settings. Throws a `ConfigError` if rows cannot have their model. */
  checkModel(): Settings;
  runHere: RunJob;
  finish: FinishRow;
  /** The trajectory of a row that never ran. */
  failure(job: Job, error: Error): Trajectory;
  openQueue: OpenQueue;
  known: KnownBatches;
  notify: Notify;
}

/** Runs the rows of a dataset that its output folder lacks. If it is cancelled, the summary has rows remaining. */
export async function runBatch(deps: Deps, options: BatchOptions & { signal: AbortSignal }): Promise<BatchSummary> {
  const { out, samples = 1, batchSize = Infinity, requireReasoning = false, signal, onProgress } = options;
  const began = Date.now();

  const dataset = await scanDataset(deps, options);
  const needsModel = options.queue === undefined && dataset.forModel.length > 0;
  if (!options.resume && needsModel) deps.checkModel();
  if (options.baseUrl) checkBaseUrl(options.baseUrl);

  await using queue = options.queue === undefined ? undefined : await deps.openQueue(options.queue);
  using folder = await OutputFolder.open(out, { ...options, notify: deps.notify });
  const { statistics, finished, format } = folder;
  const countFinished = (groups: Iterable<string>) =>
    Iterator.from(groups).flatMap((group) => Array.from({ length: samples }, (_, n) => sampleKey(group, n)))
      .reduce((count, key) => count + Number(finished.has(key)), 0);

  await folder.readSaved((saved) => isStale(saved, dataset));
  const isModelDone = countFinished(dataset.forModel) === dataset.forModel.length * samples;
  const ofModel = !needsModel ? {} : isModelDone ? unlessThrown(deps.checkModel) : deps.checkModel();

  const lines = finished.size - statistics.totals.failed;
  const saved = { path: out, settings: folder.manifest.settings, lines, models: statistics.models };
  const settings = settingsToResume(saved, { ...deps.settings, ...ofModel }, options.acceptChanges);
  await folder.prepare();
  await folder.updateManifest({ settings, options: deps.remembered });
  await deps.known.add(out);

  const skipped = countFinished(dataset.keys);
  let remaining = dataset.keys.size * samples - skipped;
  const summary = (): BatchSummary => ({
    total_prompts: dataset.keys.size,
    samples,
    remaining,
    skipped,
    bad_rows: dataset.badRows,
    ...statistics.totals,
    duration_seconds: (Date.now() - began) / 1000,
  });

  async function* pending(firstBatch: number): AsyncGenerator<Job> {
    let started = 0;

    for await (const job of withSamples(deps.jobs(() => {}), samples)) {
      if (job.index >= dataset.keys.size) return;
      if (!dataset.keys.has(job.group ?? job.key)) {
        throw new ConfigError("The dataset changed while the batch ran. Resume it.");
      }
      if (!finished.has(job.key)) yield { ...job, format, batch: firstBatch + Math.floor(started++ / batchSize) };
    }
  }

  const workers = queue && new QueuedRows(queue, folder, deps.failure);
  const start: RunJob = workers ? (job, signal) => workers.run(job, signal) : deps.runHere;
  const run: RunJob = async (job, signal) =>
    deps.finish(job, await start({ ...job, savesState: true }, signal), signal);
  const concurrency = options.concurrency ?? (queue ? DEFAULT_QUEUE_WINDOW : DEFAULT_CONCURRENCY);

  async function save(trajectories: Trajectory[]): Promise<void> {
    const summaries = trajectories.map((trajectory) => {
      folder.add(trajectory, { isDiscarded: requireReasoning && lacksReasoning(trajectory) });
      remaining--;
      return summary();
    });
    await folder.updateCard();

    trajectories.forEach((trajectory, at) => onProgress?.(summaries[at]!, trajectory));
    for (const { row_key } of trajectories) await workers?.forget(row_key, signal);
  }

  try {
    await using unsaved = new SaveQueue(save, () => folder.pauseMs);
    onProgress?.(summary());

    for await (const trajectory of mapConcurrently(pending(statistics.batches), concurrency, run, signal)) {
      await unsaved.add(trajectory);
    }
    await unsaved.flush();
  } catch (error) {
    if (!signal.aborted) throw error;
  }

  await folder.writeJson(STATISTICS, {
    run_name: basename(resolve(out)),
    distribution: options.distribution ?? null,
    model: statistics.model,
    total_batches: statistics.batches,
    batch_size: options.batchSize ?? null,
    completed_at: Temporal.Now.plainDateTimeISO().toString({ fractionalSecondDigits: 6 }),
    ...summary(),
    ...statistics.details,
  });

  await folder.complete({ isInterrupted: remaining > 0 });
  return summary();
}

interface DatasetScan {
  /** The keys of the rows to run. */
  keys: Set<string>;
  /** For all rows, even beyond `maxSamples`: their keys, and each id's key, or `null` if several rows have that id. */
  known: { keys: Set<string>; ids: Map<string, string | null> };
  /** The keys of the rows that need a model. */
  forModel: string[];
  badRows: number;
}

/** Reads the dataset once in advance, so that its problems are reported before any row costs money. */
async function scanDataset({ jobs, notify }: Deps, { dataset, maxSamples }: BatchOptions): Promise<DatasetScan> {
  const known: DatasetScan["known"] = { keys: new Set(), ids: new Map() };
  const found: DatasetScan = { keys: maxSamples ? new Set() : known.keys, known, forModel: [], badRows: 0 };
  const onBadRow = (message: string) => ++found.badRows <= MAX_BAD_ROWS_SHOWN && notify({ level: "warning", message });

  for await (const { key, index, row } of jobs(onBadRow)) {
    known.keys.add(key);
    if (row.id !== undefined) known.ids.set(String(row.id), known.ids.has(String(row.id)) ? null : key);
    if (index >= (maxSamples ?? Infinity)) continue;

    found.keys.add(key);
    if (row.code === undefined) found.forModel.push(key);
  }

  const unshown = found.badRows - MAX_BAD_ROWS_SHOWN;
  if (unshown > 0) notify({ level: "warning", message: `${unshown} more bad rows are left out.` });
  if (found.keys.size > 0) return found;

  throw new ConfigError(`${dataset} has no valid row. Each line must be a JSON object, such as {"prompt": "…"}.`);
}

/** Whether a saved line should be replaced: it failed, or its row was edited, kept its id and is about to run. */
function isStale(saved: Trajectory, { keys, known }: DatasetScan): boolean {
  if (known.keys.has(saved.group)) return keys.has(saved.group) && hasFailed(saved);

  // If several rows share an id, it is not known which of them replaced the missing row.
  const replacement = known.ids.get(saved.id);
  return hasFailed(saved) || (typeof replacement === "string" && keys.has(replacement));
}
