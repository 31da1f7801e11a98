import { constants } from "node:fs";
import { setImmediate } from "node:timers/promises";
import type { Frame } from "../../../../runtime/process/frames.ts";
import {
  FrameReader,
  MAX_REQUEST_BYTES,
  MAX_TRANSFER_BYTES,
  pipesOf,
} from "../../../../runtime/sandbox/file_protocol.ts";
import { C, checked, cString, IS_MACOS, lastError, libc } from "../posix/libc.ts";
import { Poller, Readiness } from "../posix/poller.ts";

const F_SETPIPE_SZ = 1031;
const USUAL_PIPE_BYTES = 64 * 1024;

/** After this many requests with nothing else to do in between, a script is taken to be in a burst of them. */
const BURST_FROM = 12;

/** In a burst, the process blocks for the next request this long before it turns to its event loop. */
const BURST_WAIT_MS = 1;

/** How long a burst may keep the process from its other work. */
const TURN_MS = 5;

export class Channels {
  readonly poller: Poller = new Poller();
  /** The channel that had the latest request, and how many it has had in a row. */
  latest?: Channel;
  inARow = 0;

  /** Call this when the process has other work, which a burst would delay. */
  endBurst(): void {
    this.inARow = 0;
    this.latest?.leaveBurst();
  }
}

/** The file process's end of the two named pipes to one sandbox. No sandbox can block the process for long. */
export class Channel implements Disposable {
  readonly #channels: Channels;
  readonly #pid: number;
  readonly #requests: number;
  readonly #replies: number;
  readonly #pollList: Int32Array<ArrayBuffer> = new Int32Array(new ArrayBuffer(8));
  readonly #reader = new FrameReader(MAX_REQUEST_BYTES);
  readonly #widened = new Set<number>();
  #sharedCore?: Disposable;
  #turnEndsAt = 0;
  #isClosed = false;

  constructor(channels: Channels, name: string, pid: number) {
    const open = (path: string) =>
      checked(libc.open(cString(path), constants.O_RDWR | constants.O_NONBLOCK | C.O_CLOEXEC, 0));
    const { requests, replies } = pipesOf(name);

    this.#channels = channels;
    this.#pid = pid;
    this.#requests = open(requests);
    this.#replies = open(replies);
    this.#pollList.set([this.#requests, Readiness.readable]);
  }

  /** The next request; or nothing, once the channel is closed. It throws if the sandbox breaks the protocol. */
  async receive(): Promise<Frame | undefined> {
    const channels = this.#channels;
    if (performance.now() > this.#turnEndsAt) await this.#newTurn(setImmediate());

    while (!this.#isClosed) {
      const isBurst = channels.latest === this && channels.inARow >= BURST_FROM;
      if (isBurst && libc.poll(this.#pollList, 1n, BURST_WAIT_MS) > 0) this.#sharedCore ??= shareOneCore(this.#pid);

      const { room } = this.#reader;
      const count = libc.read(this.#requests, room, BigInt(room.length));
      const frame = count > 0 ? this.#reader.add(count) : undefined;
      if (frame) return this.#noteRequest(frame);
      if (count > 0) continue;

      if (isBurst) channels.endBurst();
      await this.#newTurn(channels.poller.wait(this.#requests, Readiness.readable));
    }
  }

  leaveBurst(): void {
    using _sharedCore = this.#sharedCore;
    this.#sharedCore = undefined;
  }

  async send(frame: Uint8Array): Promise<void> {
    for (let rest = frame as Uint8Array<ArrayBuffer>; rest.length > 0 && !this.#isClosed;) {
      const count = libc.write(this.#replies, rest, BigInt(rest.length));
      if (count === rest.length) return;
      if (count < 0 && lastError() !== "EAGAIN") checked(count);

      rest = rest.subarray(Math.max(count, 0));
      this.#widen(this.#replies);
      await this.#channels.poller.wait(this.#replies, Readiness.writable);
    }
  }

  [Symbol.dispose](): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.leaveBurst();

    for (const fd of [this.#requests, this.#replies]) {
      this.#channels.poller.release(fd);
      libc.close(fd);
    }
  }

  #noteRequest(frame: Frame): Frame {
    const channels = this.#channels;
    if (channels.latest !== this) channels.endBurst();
    channels.latest = this;
    channels.inARow++;

    if (frame.payload.length > USUAL_PIPE_BYTES) this.#widen(this.#requests);
    return frame;
  }

  async #newTurn(wait: Promise<unknown>): Promise<void> {
    await wait;
    this.#turnEndsAt = performance.now() + TURN_MS;
  }

  /**
   * Enlarges a pipe to fit a whole transfer. The system limits a user's large pipes, so this is done only on demand.
   */
  #widen(fd: number): void {
    if (IS_MACOS || this.#isClosed || this.#widened.has(fd)) return;

    this.#widened.add(fd);
    libc.fcntl(fd, F_SETPIPE_SZ, 2 * MAX_TRANSFER_BYTES);
  }
}

const MASK_BYTES = 128;

/**
 * Pins this thread and another process's main thread to one core, until the result is disposed of. Two processes that
 * take turns then switch in a few microseconds, whereas waking an idle core takes ten times as long. It does nothing on
 * macOS.
 */
function shareOneCore(pid: number): Disposable {
  const core = IS_MACOS ? -1 : libc.sched_getcpu!();
  const size = BigInt(MASK_BYTES);
  const restore = new DisposableStack();

  for (const thread of core >= 0 && core < 8 * MASK_BYTES ? [0, pid] : []) {
    const [before, only] = [new Uint8Array(MASK_BYTES), new Uint8Array(MASK_BYTES)];
    only[core >> 3] = 1 << (core & 7);

    if (libc.sched_getaffinity!(thread, size, before) < 0 || libc.sched_setaffinity!(thread, size, only) < 0) break;
    restore.defer(() => void libc.sched_setaffinity!(thread, size, before));
  }
  return restore;
}
