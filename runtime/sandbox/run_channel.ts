import { z } from "zod";
import { CancelledByScriptError, ERROR_CODES, messageOf, ToolError } from "../lib/errors.ts";
import { parseJson } from "../lib/json.ts";
import { keepSpelling } from "../lib/json_spelling.ts";
import { MAX_TIMER_MS, MIB } from "../lib/limits.ts";
import { type FramedProcess, rejectFrame } from "../process/framed_child.ts";
import { type Frame, type Job, Kind, textOf } from "../process/frames.ts";

const MAX_TIMERS = 100_000;
const TOO_MANY_TIMERS = "A script can have at most 100,000 timers at once. Wait for some before you set more.";

/** A guest that reports blocking sends all of its calls at once, so their size needs a limit of its own. */
const MAX_OPEN_CALL_BYTES = 256 * MIB;
const CALLS_TOO_LARGE = "The script's unfinished calls hold more than 256 MiB. Make fewer of them at once.";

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

export interface Guest {
  /** Whether the script has said that it is blocked, and has been sent nothing since. See `Job.reportsBlocking`. */
  readonly isBlocked: boolean;
  readonly hasTimers: boolean;
}

export interface GuestObserver {
  /** The script has become blocked, or has set a timer. */
  onChange(): void;
  /** The answer to this call has been written. */
  onAnswerSent(call: number): void;
  /** The process has died. Its calls are cancelled after this. */
  onDied(): void;
}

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
  /** Called before the script starts. */
  observe?(guest: Guest): GuestObserver | undefined;
}

const scriptOutcome = z.object({
  result: z.unknown().default(null),
  result_repr: z.string().nullish(),
  error: z.string().nullable().default(null),
  error_code: z.enum(ERROR_CODES).nullable().catch(null),
});

export type ScriptOutcome = z.output<typeof scriptOutcome>;

type Child = Pick<FramedProcess, "send">;

/** Handles the frames of one run. The guest is untrusted, so any frame that breaks the protocol throws. */
export class RunChannel implements Guest {
  readonly #child: Child;
  readonly #host: ScriptHost;
  readonly #maxCalls: number;
  readonly #onDone: (outcome: ScriptOutcome) => void;
  readonly #calls = new Map<number, AbortController>();
  readonly #timers = new Map<number, ReturnType<typeof setTimeout>>();
  readonly #observer?: GuestObserver;
  #callBytesLeft: number;
  #repliesSent = 0;
  /** How many replies the script had had when it last said that it was blocked. */
  #blockedAfter?: number;
  #hasBlockingRequest = false;
  #closed = false;

  constructor(
    child: Child,
    job: Pick<Job, "maxParallelCalls" | "reportsBlocking">,
    host: ScriptHost,
    onDone: (outcome: ScriptOutcome) => void,
  ) {
    this.#child = child;
    this.#host = host;
    this.#onDone = onDone;
    // The guest holds back calls past its limit, but it can see a reply a moment before we see that it was written.
    this.#maxCalls = job.maxParallelCalls + 2;
    this.#callBytesLeft = job.reportsBlocking ? MAX_OPEN_CALL_BYTES : Infinity;
    this.#observer = host.observe?.(this);
  }

  onDied(): void {
    this.#observer?.onDied();
  }

  get isBlocked(): boolean {
    return this.#blockedAfter === this.#repliesSent;
  }

  get hasTimers(): boolean {
    return this.#timers.size > 0;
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
        return this.#cancel(frame.id, CancelledByScriptError);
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
      case Kind.blocked:
        this.#blockedAfter = frame.id;
        return this.#observer?.onChange();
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

    const { length } = request;
    if ((this.#callBytesLeft -= length) < 0) throw new LimitError("limit_exceeded", CALLS_TOO_LARGE);

    const controller = new AbortController();
    this.#calls.set(id, controller);
    // On the native engine, a script also wakes up by itself.
    this.#blockedAfter = undefined;

    this.#host.call(id, request, controller.signal).then(({ ok, body }) => {
      this.#deliver(ok ? Kind.reply : Kind.failure, id, body, () => {
        this.#calls.delete(id);
        this.#callBytesLeft += length;
        this.#observer?.onAnswerSent(id);
      });
    });
  }

  #startTimer(id: number, delay: number): void {
    if (this.#timers.has(id)) throw new Error("a timer was set twice");
    if (this.#timers.size >= MAX_TIMERS) throw new LimitError("limit_exceeded", TOO_MANY_TIMERS);

    const fire = () => this.#deliver(Kind.reply, id, "null", () => this.#timers.delete(id));
    if (this.#host.hasFired(id)) fire();
    else this.#timers.set(id, setTimeout(fire, Math.min(Math.max(delay || 0, 0), MAX_TIMER_MS)));
    this.#observer?.onChange();
  }

  /** A request counts against its limit until its answer is written, which bounds a guest that never reads. */
  #deliver(kind: number, id: number, body: string, onWritten: () => void): void {
    if (this.#closed) return;

    this.#host.deliver(id, () => {
      this.#repliesSent++;
      this.#child.send(kind, id, body).then(onWritten);
    });
  }

  /** The whole guest waits for such an answer, so it can have only one request of this kind open. */
  #answerBlocking(id: number, answer: () => Promise<string | Uint8Array>): void {
    if (this.#hasBlockingRequest) throw new Error("too many blocking requests at once");
    this.#hasBlockingRequest = true;

    const send = (kind: number, payload: string | Uint8Array) => {
      this.#hasBlockingRequest = false;
      if (!this.#closed) this.#child.send(kind, id, payload);
    };
    answer().then((payload) => send(Kind.reply, payload), (error) => send(Kind.failure, messageOf(error)));
  }

  #cancel(id: number, Reason: new (message: string) => Error = Error): void {
    this.#calls.get(id)?.abort(new Reason("The call was cancelled."));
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
