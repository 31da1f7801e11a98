import { z } from "zod";
import { ERROR_CODES, messageOf, ToolError } from "../lib/errors.ts";
import { parseJson } from "../lib/json.ts";
import { keepSpelling } from "../lib/json_spelling.ts";
import { MAX_TIMER_MS } from "../lib/limits.ts";
import { type FramedProcess, rejectFrame } from "../process/framed_child.ts";
import { type Frame, type Job, Kind, textOf } from "../process/frames.ts";

const MAX_TIMERS = 100_000;
const TOO_MANY_TIMERS = "A script can have at most 100,000 timers at once. Wait for some before you set more.";

/** The guest reached a limit that only the host counts. This is not a protocol violation. */
export class LimitError extends ToolError {}

export type OutputStream = "stdout" | "stderr";

export interface Reply {
  ok: boolean;
  /** JSON: the result, or `{ error }`. */
  body: string;
}

/** Answers a guest's `readPackage` frames. The request is untrusted. If it rejects, the script's import fails. */
export type PackageReader = (request: string) => Promise<Uint8Array>;

/** What a running script can ask of the host. */
export interface ScriptHost {
  print(stream: OutputStream, bytes: Uint8Array): void;
  /** Handles one call, given as JSON. It must not reject. */
  call(id: number, request: string, signal: AbortSignal): Promise<Reply>;
  recordClock(readings: string): void;
  /** The script is about to use files. */
  attachFiles(): void;
  /** Resolves once everything that the script has seen is in the journal. If that fails, the run is stopped. */
  commit(): Promise<void>;
  readPackage: PackageReader;
  /** Takes the payload of a `display` frame, and returns that of the reply. */
  display(request: string): string;
  /** Whether this timer fired in an earlier attempt at the run, and so need not be waited for. */
  hasFired(timer: number): boolean;
  /** The answer to a call or timer is ready. The host calls `send` when the script is to get it. */
  deliver(id: number, send: () => void): void;
}

const scriptOutcome = z.object({
  result: z.unknown().default(null),
  result_repr: z.string().nullish(),
  error: z.string().nullable().default(null),
  error_code: z.enum(ERROR_CODES).nullable().catch(null),
});

export type ScriptOutcome = z.output<typeof scriptOutcome>;

type Guest = Pick<FramedProcess, "send">;

/** Handles the frames of one run. The guest is untrusted, so any frame that breaks the protocol throws. */
export class RunChannel {
  readonly #child: Guest;
  readonly #host: ScriptHost;
  readonly #maxCalls: number;
  readonly #onDone: (outcome: ScriptOutcome) => void;
  readonly #calls = new Map<number, AbortController>();
  readonly #timers = new Map<number, ReturnType<typeof setTimeout>>();
  #isBlocked = false;
  #closed = false;

  constructor(
    child: Guest,
    job: Pick<Job, "maxParallelCalls">,
    host: ScriptHost,
    onDone: (outcome: ScriptOutcome) => void,
  ) {
    this.#child = child;
    this.#host = host;
    this.#onDone = onDone;
    // The guest holds back calls past its limit, but it can see a reply a moment before we see that it was written.
    this.#maxCalls = job.maxParallelCalls + 2;
  }

  receive(frame: Frame): void {
    switch (frame.kind) {
      case Kind.stdout:
        return this.#host.print("stdout", frame.payload);
      case Kind.stderr:
        return this.#host.print("stderr", frame.payload);
      case Kind.call:
        return this.#startCall(frame.id, textOf(frame));
      case Kind.timer:
        return this.#startTimer(frame.id, Number(textOf(frame)));
      case Kind.cancel:
        return this.#cancel(frame.id);
      case Kind.clock:
        return this.#host.recordClock(textOf(frame));
      case Kind.attach:
        return this.#host.attachFiles();
      case Kind.commit:
        return this.#answerBlocking(frame.id, () => this.#host.commit().then(() => "null"));
      case Kind.readPackage:
        return this.#answerBlocking(frame.id, () => this.#host.readPackage(textOf(frame)));
      case Kind.display:
        return this.#answerBlocking(frame.id, () => Promise.resolve(this.#host.display(textOf(frame))));
      case Kind.done:
        return this.#finish(textOf(frame));
      default:
        rejectFrame(frame);
    }
  }

  /** Cancels whatever is still in flight. Nothing more is sent. */
  close(): void {
    this.#closed = true;
    for (const id of [...this.#calls.keys(), ...this.#timers.keys()]) this.#cancel(id);
  }

  #startCall(id: number, request: string): void {
    if (this.#calls.has(id) || this.#calls.size >= this.#maxCalls) throw new Error("too many calls at once");

    const controller = new AbortController();
    this.#calls.set(id, controller);

    this.#host.call(id, request, controller.signal).then(({ ok, body }) => {
      this.#deliver(ok ? Kind.reply : Kind.failure, id, body, () => this.#calls.delete(id));
    });
  }

  #startTimer(id: number, delay: number): void {
    if (this.#timers.has(id)) throw new Error("a timer was set twice");
    if (this.#timers.size >= MAX_TIMERS) throw new LimitError("limit_exceeded", TOO_MANY_TIMERS);

    const fire = () => this.#deliver(Kind.reply, id, "null", () => this.#timers.delete(id));
    if (this.#host.hasFired(id)) fire();
    else this.#timers.set(id, setTimeout(fire, Math.min(Math.max(delay || 0, 0), MAX_TIMER_MS)));
  }

  /** A request counts against its limit until its answer is written, which bounds a guest that never reads. */
  #deliver(kind: number, id: number, body: string, onWritten: () => void): void {
    if (!this.#closed) this.#host.deliver(id, () => this.#child.send(kind, id, body).then(onWritten));
  }

  /** The whole guest waits for such an answer, so it can have only one request of this kind open. */
  #answerBlocking(id: number, answer: () => Promise<string | Uint8Array>): void {
    if (this.#isBlocked) throw new Error("too many blocking requests at once");
    this.#isBlocked = true;

    const send = (kind: number, payload: string | Uint8Array) => {
      this.#isBlocked = false;
      if (!this.#closed) this.#child.send(kind, id, payload);
    };
    answer().then((payload) => send(Kind.reply, payload), (error) => send(Kind.failure, messageOf(error)));
  }

  #cancel(id: number): void {
    this.#calls.get(id)?.abort(new Error("The call was cancelled."));
    clearTimeout(this.#timers.get(id));
    this.#timers.delete(id);
  }

  #finish(json: string): void {
    this.#closed = true;
    this.#onDone(readOutcome(json));
  }
}

function readOutcome(json: string): ScriptOutcome {
  try {
    const sent = parseJson(json, { envelope: 1 });
    return keepSpelling(sent, scriptOutcome.parse(sent));
  } catch (error) {
    if (!(error instanceof ToolError)) throw error;
    return { result: null, error: `The script's result cannot be returned. ${error.message}`, error_code: error.code };
  }
}
