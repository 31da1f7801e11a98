import { callJson } from "../dispatch.ts";
import type { Failure } from "../journal/entry.ts";
import { ToolError } from "../lib/errors.ts";
import { sha256 } from "../lib/hash.ts";
import { parseJson, stringifyWithoutSpelling } from "../lib/json.ts";
import { lastWordStart } from "../lib/text.ts";
import type { RecordedCall, Recording } from "./recording.ts";

const SHOWN_CHARS = 200;

type Send = () => void;

/** The script did something other than what its journal says that it did. */
export class DivergenceError extends ToolError {
  constructor(detail: string) {
    const why = "Something other than its inputs, its calls, the clock and random numbers must have steered it.";
    super("failed", `The script diverged from its journal, and was stopped: ${detail}. ${why} Start a new run.`);
  }
}

/** Answers a script that is being run again from its recording, in the recorded order, until the recording runs out. */
export class Replay {
  readonly recording: Recording;
  readonly #delivered: ReadonlySet<number>;
  readonly #unmatched: Set<number>;
  readonly #ready = new Map<number, Send>();
  readonly #caughtUp = Promise.withResolvers<void>();
  #leftovers?: Map<string, RecordedCall[]>;
  #next = 0;

  constructor(recording: Recording) {
    this.recording = recording;
    this.#delivered = new Set(recording.deliveries);
    this.#unmatched = new Set(recording.calls.keys());
    if (this.isCaughtUp) this.#caughtUp.resolve();
  }

  /** Whether every recorded answer has been delivered. Until then, nothing new may start or be delivered. */
  get isCaughtUp(): boolean {
    return this.#next === this.recording.deliveries.length;
  }

  get caughtUp(): Promise<void> {
    return this.#caughtUp.promise;
  }

  wasDelivered(id: number): boolean {
    return this.#delivered.has(id);
  }

  /** The recorded call that this one repeats, if it is not new. Throws if the script has diverged. */
  match(id: number, tool: string, args: unknown): RecordedCall | undefined {
    const made = callJson(tool, args);
    const recorded = this.recording.calls.get(id);

    if (recorded ? !isSameCall(this.recording.read(recorded.request).data, made) : this.#unmatched.size > 0) {
      throw new DivergenceError(`it made the call ${abridged(made)} where it had made ${this.#expected()}`);
    }
    this.#unmatched.delete(id);
    return recorded;
  }

  /** An identical call that the script made before a retake, if any. Each is returned only once. */
  takeLeftover(tool: string, args: unknown): RecordedCall | undefined {
    const { recording } = this;
    if (recording.leftovers.length === 0) return undefined;

    this.#leftovers ??= Map.groupBy(recording.leftovers, ({ request }) => digestOf(recording.read(request).data));
    return this.#leftovers.get(digestOf(callJson(tool, args)))?.shift();
  }

  /** Throws if the script, which has ended, left out calls that it had made. */
  checkComplete(): void {
    if (this.#unmatched.size > 0) throw new DivergenceError(`it ended where it had made the call ${this.#expected()}`);
  }

  /** Returns a recorded result, or throws a recorded failure. */
  outcomeAt(position: number): string {
    const { kind, data } = this.recording.read(position);
    if (kind === "result") return data;

    const { code, message } = parseJson(data) as Failure;
    throw new ToolError(code, message);
  }

  /** Sends recorded answers in their recorded order. After the last, returns the new answers that were held back. */
  offer(id: number, send: Send): [number, Send][] {
    this.#ready.set(id, send);

    for (let due = this.#due(); due; due = this.#due()) {
      this.#ready.delete(this.recording.deliveries[this.#next++]!);
      due();
    }
    if (!this.isCaughtUp) return [];

    this.#caughtUp.resolve();
    return [...this.#ready];
  }

  /** Releases the calls that are waiting for a script that will never catch up. */
  abandon(): void {
    this.#caughtUp.resolve();
  }

  #due(): Send | undefined {
    return this.isCaughtUp ? undefined : this.#ready.get(this.recording.deliveries[this.#next]!);
  }

  #expected(): string {
    const [id = 0] = this.#unmatched;
    const recorded = this.recording.calls.get(id);
    return recorded ? abridged(this.recording.read(recorded.request).data) : "no call";
  }
}

function isSameCall(recorded: string, made: string): boolean {
  return recorded === made || digestOf(recorded) === digestOf(made);
}

/** Ignores the spelling, which earlier releases did not record. */
function digestOf(call: string): string {
  return sha256(stringifyWithoutSpelling(parseJson(call, { envelope: 1 })));
}

function abridged(json: string): string {
  return json.length > SHOWN_CHARS ? `${json.slice(0, lastWordStart(json.slice(0, SHOWN_CHARS)))}…` : json;
}
