/**
 * The protocol between the host and a sandbox, over the child's stdin and stdout.
 *
 * A frame is a nine-byte header (kind, then id and payload length as little-endian 32-bit integers) and a payload:
 * JSON, except for output and the snapshot. `guest/python/talaria/host.py` speaks the same format, and so does
 * the native engine.
 */

import { MAX_FRAME_BYTES, MIB } from "../lib/limits.ts";

/** The limit on arguments or a result, plus room for the JSON envelope around them. */
export const MAX_PAYLOAD_BYTES = MAX_FRAME_BYTES + 1024;

export const Kind = {
  /** To the guest: a `Job`. */
  start: 1,
  /** To the guest: the result of the call with this id, or `null` for a timer. */
  reply: 2,
  /** To the guest: `{ error: { code, message } }` for the call with this id. */
  failure: 3,
  /** The interpreter waits for a job. The payload is the id of its process. */
  ready: 4,
  stdout: 5,
  stderr: 6,
  /** `{ tool, args }`. Always answered, even once cancelled. */
  call: 7,
  /**
   * Asks for a reply after this many milliseconds. Timers run in the host, so the host orders all of a script's events.
   */
  timer: 8,
  /** Cancels the call or timer with this id. */
  cancel: 9,
  /** An `Outcome`. */
  done: 10,
  /** A chunk of a cache file, sent by a builder process. The id is the index of the file. */
  snapshot: 11,
  /** The guest has received the job. If it dies before this frame, the script is not the cause. */
  started: 12,
  /** The clock readings since the last such frame. It is sent before any frame that could depend on them. */
  clock: 13,
  /** The script is about to use its first file, so the file process must start serving the guest's named pipes. */
  attach: 14,
  /** Asks for a reply once every result and clock reading that the script has seen is in the journal. */
  commit: 15,
  /** From the native engine: the script has started to compute (id 1), or has stopped (id 0). */
  activity: 16,
  /** To a template: fork a child, which is known by this id. The payload is the name of the child's channel. */
  fork: 17,
  /** To a template: kill the child with this id, and collect it. The reply says how the child ended. */
  reap: 18,
  /**
   * Asks for a package's code, in words that the guest and its `PackageReader` agree on. The reply has id 0, and is the
   * bytes, or a `failure` with a message. It is not journalled, since a replay gets the same packages.
   */
  readPackage: 19,
  /** JSON that describes a display. The guest waits for the reply, which is `null` or an error, and is not journalled. */
  display: 20,
  /** The script is blocked. The id is how many replies to calls and timers it has had, in case more are on their way. */
  blocked: 21,
} as const;

export interface Frame {
  kind: number;
  id: number;
  payload: Uint8Array;
}

export const LANGUAGES = ["python", "javascript", "typescript"] as const;
export type Language = typeof LANGUAGES[number];

export interface Job {
  language: Language;
  code: string;
  /** The script's file. Without one, it counts as a file in the workspace. */
  scriptPath?: string;
  /** The script's stdin comes from calls to `stdin.read`. Otherwise it is empty. */
  hasStdin?: boolean;
  /** JSON, left as text so that only the interpreter parses it. */
  inputs: string;
  /** 64 hexadecimal digits, from which all of the run's randomness comes. */
  seed: string;
  /** The payloads of the clock frames from earlier attempts at this run. */
  clock: readonly string[];
  /** The absolute paths of the working directory and of `~`. */
  workspace: string;
  home: string;
  /** The local time zone, as a value of `TZ`. */
  timeZone?: string;
  /** Where `tempfile` may make a folder, if the run can write files. */
  temporaryFolder?: string;
  /** The interpreter is kept, and the next job sees this one's variables. */
  keep: boolean;
  /** The interpreter is made clean again for another job. With neither this nor `keep`, this job is its last. */
  rewind?: boolean;
  /** Python asks for the run's packages before the script starts, and not only when an import fails. */
  hasPackages?: boolean;
  /** JSON for `scoring.py`, if the script is a row's check, or Python that a check runs. */
  scoring?: string;
  memoryBytes: number;
  maxParallelCalls: number;
  /** The guest sends `blocked` frames. */
  reportsBlocking?: boolean;
}

/** How a script ended. With no `error`, it succeeded. */
export interface Outcome {
  result?: unknown;
  /** The last expression as a notebook would print it, if it is not JSON data. */
  result_repr?: string | null;
  error?: string | null;
  error_code?: string | null;
}

/** Either side may be the first to see a run pass its memory limit. */
export function memoryLimitMessage(limitBytes: number): string {
  const limit = `${limitBytes / MIB} MB`;
  return `The script needs more than its ${limit} of memory. Work on less data at once, or raise sandbox.memory_mb.`;
}

export const HEADER_BYTES = 9;

const encoder = new TextEncoder();
const decoder = new TextDecoder();

export function encodeFrame(kind: number, id: number, payload: string | Uint8Array = ""): Uint8Array {
  const body = typeof payload === "string" ? encoder.encode(payload) : payload;
  const frame = new Uint8Array(HEADER_BYTES + body.length);

  writeHeader(frame, kind, id, body.length);
  frame.set(body, HEADER_BYTES);
  return frame;
}

/** Writes a frame whole, blocking until the pipe has taken it. For use in a child. */
export function writeFrame(
  pipe: { writeSync(bytes: Uint8Array): number },
  ...parts: Parameters<typeof encodeFrame>
): void {
  const frame = encodeFrame(...parts);
  for (let at = 0; at < frame.length;) at += pipe.writeSync(at === 0 ? frame : frame.subarray(at));
}

export function writeHeader(frame: Uint8Array, kind: number, id: number, length: number): void {
  frame[0] = kind;
  writeUint32(frame, 1, id);
  writeUint32(frame, 5, length);
}

export function decodeHeader(bytes: Uint8Array): { kind: number; id: number; length: number } {
  return { kind: bytes[0]!, id: readUint32(bytes, 1), length: readUint32(bytes, 5) };
}

export function textOf(frame: Frame): string {
  return decoder.decode(frame.payload);
}

// A DataView would move each small frame off the JavaScript heap, which costs more than the rest of its encoding.
function writeUint32(bytes: Uint8Array, at: number, value: number): void {
  for (let byte = 0; byte < 4; byte++) bytes[at + byte] = value >>> (8 * byte);
}

function readUint32(bytes: Uint8Array, at: number): number {
  return (bytes[at]! | bytes[at + 1]! << 8 | bytes[at + 2]! << 16 | bytes[at + 3]! << 24) >>> 0;
}

/** Splits a byte stream into frames. It copies what it keeps, so the caller may reuse its buffer. */
export class FrameDecoder {
  readonly #maxPayload: number;
  readonly #header = new Uint8Array(HEADER_BYTES);
  #frame?: Frame;
  #filled = 0;

  constructor(maxPayload: number) {
    this.#maxPayload = maxPayload;
  }

  /** Throws a `RangeError` as soon as a header announces too large a payload. */
  *push(chunk: Uint8Array): Generator<Frame> {
    for (let at = 0; at < chunk.length;) {
      const target = this.#frame?.payload ?? this.#header;
      const part = chunk.subarray(at, at + target.length - this.#filled);
      target.set(part, this.#filled);
      at += part.length;
      this.#filled += part.length;
      if (this.#filled < target.length) return;

      this.#filled = 0;
      this.#frame ??= this.#open();
      if (target === this.#header && this.#frame.payload.length > 0) continue;

      const frame = this.#frame;
      this.#frame = undefined;
      yield frame;
    }
  }

  #open(): Frame {
    const { kind, id, length } = decodeHeader(this.#header);
    if (length > this.#maxPayload) throw new RangeError(`a frame of ${length} bytes is over the limit`);
    return { kind, id, payload: new Uint8Array(length) };
  }
}
