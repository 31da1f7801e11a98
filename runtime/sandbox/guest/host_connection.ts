import { type Frame, FrameDecoder, type Job, Kind, textOf, writeFrame } from "../../process/frames.ts";
import { Clock } from "./clock.ts";
import { hostPipes, type Pipes } from "./process/host_pipes.ts";

/** The id of a request that blocks the whole process. An interpreter's own ids start at 1. */
const BLOCKING_ID = 0;
const CHUNK_BYTES = 64 * 1024;
const BYTES_PER_COLLECTION = 8 * 1024 * 1024;
const RUNS_PER_COLLECTION = 1000;

declare const gc: () => void;

/** Tells the host that the process can take a job or, if it is a template, a request to fork. */
export function sendReady(): void {
  writeFrame(Deno.stdout, Kind.ready, 0, String(Deno.pid));
}

/**
 * The guest's end of the pipe to the host. Its reads block. After booting, the guest awaits only microtasks, so the
 * event loop never turns and no timer, promise or finalizer from one run can act during another.
 */
export class HostConnection {
  readonly clock: Clock = new Clock();
  readonly #buffer = new Uint8Array(CHUNK_BYTES);
  readonly #hostPipes = hostPipes();
  #pipes = this.#hostPipes;
  #decoder = new FrameDecoder(Infinity);
  #received: Frame[] = [];

  /** Replies that came while a blocking request was waiting for its own. */
  #deferredReplies: Frame[] = [];
  #hasUncommittedInput = false;
  #maxCalls = 0;
  /** How many replies the script has had. It is counted only if the host wants to know when the script is blocked. */
  #replies?: number;
  #uncollected = 0;
  readonly #callsSent = new Set<number>();
  readonly #callsHeld = new Map<number, string | Uint8Array>();

  /** Talks over other pipes from now on, or over those to the host again, and drops whatever is unread. */
  switchTo(pipes: Pipes = this.#hostPipes): void {
    this.#pipes = pipes;
    this.#decoder = new FrameDecoder(Infinity);
    this.#received = [];
    this.#uncollected = 0;
  }

  nextJob(): Job {
    this.collectAfter(BYTES_PER_COLLECTION / RUNS_PER_COLLECTION);
    this.#deferredReplies = [];
    this.#hasUncommittedInput = false;
    this.#callsSent.clear();
    this.#callsHeld.clear();

    // Replies that the last run did not wait for may still be in the pipe.
    let frame = this.#read();
    while (frame.kind !== Kind.start) frame = this.#read();

    writeFrame(this.#pipes.output, Kind.started, 0, "");
    const job: Job = JSON.parse(textOf(frame));
    this.#maxCalls = job.maxParallelCalls;
    this.#replies = job.reportsBlocking ? 0 : undefined;
    this.clock.start(job.clock);
    return job;
  }

  /** Waits for the host to kill the process. Exiting now would compete with the host, which has the run to finish. */
  waitForEnd(): void {
    while (this.#pipes.input.readSync(this.#buffer) !== null);
  }

  /** Returns whether the host knows of the request. A call that it knows of is still answered. */
  cancel(id: number): boolean {
    if (this.#callsHeld.delete(id)) return false;

    this.#write(Kind.cancel, id, "");
    return true;
  }

  /** Calls past the run's limit are held here, in order, until earlier ones are answered. */
  send(kind: number, id: number, payload: string | Uint8Array = ""): void {
    if (kind === Kind.call && this.#callsSent.size >= this.#maxCalls) {
      this.#callsHeld.set(id, payload.slice());
      return;
    }

    if (kind === Kind.call) this.#callsSent.add(id);
    this.#write(kind, id, payload);
  }

  /** Whether the script has had a reply, or has read the clock, since the last `commit`. */
  get hasUncommitted(): boolean {
    return this.#hasUncommittedInput || this.clock.hasUnreported;
  }

  /** Waits until the replies and clock readings so far are in the journal. */
  commit(): void {
    this.#write(Kind.commit, BLOCKING_ID, "");
    this.#hasUncommittedInput = false;
    this.#awaitBlockingReply();
  }

  /** Waits for a part of a package from the host. It throws an error with the host's message if there is none. */
  readPackage(request: string): Uint8Array {
    this.#write(Kind.readPackage, BLOCKING_ID, request);

    const reply = this.#awaitBlockingReply();
    if (reply.kind === Kind.failure) throw new Error(textOf(reply));
    return reply.payload;
  }

  /** Waits until the host has taken or refused a display. Nothing else runs meanwhile, so a replay is not affected. */
  display(request: string | Uint8Array): Frame {
    this.#write(Kind.display, BLOCKING_ID, request);
    return this.#awaitBlockingReply();
  }

  /** Makes a call, and waits for its answer. Nothing else runs meanwhile. */
  callBlocking(id: number, call: string): Frame {
    this.send(Kind.call, id, call);
    this.#hasUncommittedInput = true;
    return this.#awaitBlockingReply(id);
  }

  #awaitBlockingReply(id = BLOCKING_ID): Frame {
    while (true) {
      const frame = this.#next();
      if (frame.id === id) return frame;
      this.#deferredReplies.push(frame);
    }
  }

  #write(kind: number, id: number, payload: string | Uint8Array): void {
    const readings = this.clock.report();
    if (readings) writeFrame(this.#pipes.output, Kind.clock, 0, readings);
    this.#hasUncommittedInput ||= readings !== undefined;

    writeFrame(this.#pipes.output, kind, id, payload);
    this.collectAfter(payload.length);
  }

  /**
   * Each payload leaves several copies as garbage. V8 is slow to free them, and they count against the memory limit.
   */
  collectAfter(bytes: number): void {
    this.#uncollected += bytes;
    if (this.#uncollected < BYTES_PER_COLLECTION) return;

    this.#uncollected = 0;
    gc();
  }

  /** Sends output, in frames of a bounded size, and returns its length. */
  print(kind: number, bytes: Uint8Array): number {
    for (let at = 0; at < bytes.length; at += CHUNK_BYTES) {
      this.send(kind, 0, bytes.subarray(at, at + CHUNK_BYTES));
    }
    return bytes.length;
  }

  /** Waits for the next reply. */
  receive(): Frame {
    this.#hasUncommittedInput = true;
    if (this.#replies !== undefined) this.#reportBlocking(this.#replies++);
    return this.#deferredReplies.shift() ?? this.#next();
  }

  #reportBlocking(replies: number): void {
    if (this.#deferredReplies.length + this.#received.length === 0) this.#write(Kind.blocked, replies, "");
  }

  #next(): Frame {
    const frame = this.#read();
    this.clock.refresh();
    this.collectAfter(frame.payload.length);

    const [held] = this.#callsHeld;
    if (this.#callsSent.delete(frame.id) && held) {
      this.#callsHeld.delete(held[0]);
      this.send(Kind.call, ...held);
    }
    return frame;
  }

  #read(): Frame {
    while (this.#received.length === 0) {
      const length = this.#pipes.input.readSync(this.#buffer);
      if (length === null) Deno.exit(0);
      this.#received.push(...this.#decoder.push(this.#buffer.subarray(0, length)));
    }
    return this.#received.shift()!;
  }
}
