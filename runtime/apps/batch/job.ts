import type { Message } from "../agent/message.ts";
import type { ModelChoice } from "../agent/model.ts";
import type { Row } from "./row.ts";
import type { Format, Trajectory } from "./trajectory.ts";

/** All that it takes to run one row, on any machine. It is JSON data, and holds no key. */
export interface Job {
  key: string;
  index: number;
  batch: number;
  row: Row;
  toolsets: readonly string[];
  /** A list beyond which `toolsets` may not go, if the operator gave one. */
  ceiling?: readonly string[];
  model: Omit<ModelChoice, "apiKey">;
  maxTurns: number;
  format: Format;
  /** These two are sent to the model, and not saved. */
  systemPrompt?: string;
  prefill?: readonly Message[];
}

/** Rejects only when `signal` aborts, or with a `ConfigError` if no row like this one can run here. */
export type RunJob = (job: Job, signal: AbortSignal) => Promise<Trajectory>;

/** No worker could finish the row, which may be what ends them. */
export class RowLostError extends Error {}

/** Rows on their way to workers, and trajectories on their way back. */
export interface RowQueue extends AsyncDisposable {
  /** Waits for a worker to run the job. One that was submitted before under this id is not run again. It may reject with a `RowLostError`. */
  submit(id: string, job: Job, signal: AbortSignal): Promise<Trajectory>;
  /** Lets go of a job whose trajectory has been saved. */
  forget(id: string, signal: AbortSignal): Promise<void>;
  /** Runs jobs until `signal` aborts, and then finishes those in hand. If `run` rejects, its job goes back, and so does this. */
  work(run: RunJob, options: { concurrency: number; signal: AbortSignal }): Promise<void>;
}

/** Throws a `ConfigError` if the server cannot be reached. */
export type OpenQueue = (url: string) => Promise<RowQueue>;
