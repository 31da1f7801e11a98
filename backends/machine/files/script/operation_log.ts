/**
 * The log of a script's file operations: for each, a checksum of the request, and the reply. It never holds what the
 * script wrote, and past a budget it holds only a checksum of what it read. It is a stored format: only add kinds.
 */

import { Buffer } from "node:buffer";
import { crc32, deflateRawSync, inflateRawSync } from "node:zlib";
import { MIB } from "../../../../runtime/lib/limits.ts";
import {
  encodeFrame,
  type Frame,
  FrameDecoder,
  HEADER_BYTES,
  textOf,
  writeHeader,
} from "../../../../runtime/process/frames.ts";
import { scratchBytes } from "../../../../runtime/sandbox/file_protocol.ts";
import { localPosix } from "../posix/local_posix.ts";
import type { LogFile } from "../process/log_file.ts";
import type { Stamp } from "./descriptors.ts";

/** How much of what a run reads is kept. */
const MAX_KEPT_BYTES = 4 * MIB;

/** A read this short takes no more room than its checksum would. */
const ALWAYS_KEPT_BYTES = 100;

/** About five million operations. Past this size the log is deleted, and the run cannot be resumed. */
const MAX_LOG_BYTES = 256 * MIB;

const PACK_FROM_BYTES = 64 * 1024;
const PACK_BYTES = MIB;

/** Each frame's id is the checksum of its request. */
const Entry = {
  /** The frame that the guest was sent. */
  reply: 1,
  /** A `Digest`, in the place of the reply to a read. */
  digest: 2,
  /** An operation that must not be repeated is about to be made. */
  begin: 3,
  /** The `Stamp` of the file after the operation whose reply follows. */
  stamp: 4,
  /** Other entries, deflated. */
  packed: 5,
} as const;

const encoder = new TextEncoder();

export interface Digest {
  identity: string;
  length: number;
  checksum: number;
}

export interface Recorded {
  checksum: number;
  /** If there is neither a reply nor a digest, the operation began and its outcome is unknown. */
  reply?: Uint8Array;
  digest?: Digest;
  stamp?: Stamp;
}

export class OperationLog {
  /** How many operations have ended. */
  count = 0;
  /** The files from which reads were not kept. */
  readonly digested: Set<string> = new Set();

  #file?: LogFile;
  #keptBytes = 0;

  constructor(file: LogFile | undefined) {
    this.#file = file;

    for (const { reply, digest } of this.read()) {
      if (reply || digest) this.count++;
      if (digest) this.digested.add(digest.identity);
      if (reply && reply.length > 1024) this.#keptBytes += reply.length;
    }
  }

  /** Whether it has every operation. */
  get isComplete(): boolean {
    return this.#file !== undefined;
  }

  *read(): Generator<Recorded> {
    let pending: Recorded | undefined;

    for (const frame of this.#entries()) {
      const recorded = pending = { ...pending, checksum: frame.id };

      if (frame.kind === Entry.stamp) recorded.stamp = JSON.parse(textOf(frame));
      if (frame.kind === Entry.digest) recorded.digest = JSON.parse(textOf(frame));
      if (frame.kind === Entry.reply) recorded.reply = frame.payload;
      if (!recorded.reply && !recorded.digest) continue;

      pending = undefined;
      yield recorded;
    }
    if (pending) yield pending;
  }

  beforeChange(checksum: number, isRepeatable: boolean): void {
    this.#write((file) => {
      if (!isRepeatable) file.append(encodeFrame(Entry.begin, checksum));
      file.commit();
    });
  }

  addReply(checksum: number, reply: Uint8Array, stamp?: Stamp): void {
    const json = stamp ? JSON.stringify(stamp) : "";
    const replyAt = stamp ? HEADER_BYTES + json.length : 0;
    const entries = scratchBytes(replyAt + HEADER_BYTES + reply.length);

    if (stamp) {
      writeHeader(entries, Entry.stamp, checksum, encoder.encodeInto(json, entries.subarray(HEADER_BYTES)).written);
    }
    writeHeader(entries.subarray(replyAt), Entry.reply, checksum, reply.length);
    entries.set(reply, replyAt + HEADER_BYTES);
    this.#add(entries);
  }

  addRead(checksum: number, reply: Uint8Array, identity: string, bytes: Uint8Array): void {
    if (bytes.length <= ALWAYS_KEPT_BYTES) return this.addReply(checksum, reply);
    if ((this.#keptBytes += bytes.length) <= MAX_KEPT_BYTES) return this.addReply(checksum, reply);

    const digest: Digest = { identity, length: bytes.length, checksum: crc32(bytes) };
    this.digested.add(identity);
    this.#add(encodeFrame(Entry.digest, checksum, JSON.stringify(digest)));
  }

  /** Forgets every operation after the first `count`. */
  cutTo(count: number): void {
    let kept = 0;
    this.#pack(
      this.#entries().filter(({ kind }) => {
        const isKept = kept < count;
        if (kind === Entry.reply || kind === Entry.digest) kept++;
        return isKept;
      }),
    );
    this.count = Math.min(count, this.count);
  }

  /** Compresses a large log. That of a busy database shrinks to a twentieth. */
  close(isChanged: boolean): void {
    using file = this.#file;
    try {
      if (isChanged && file && file.size > PACK_FROM_BYTES) this.#pack(this.#entries());
    } catch {
      // The uncompressed log is still valid.
    }
  }

  #add(entries: Uint8Array): void {
    this.count++;
    this.#write((file) => {
      if (file.size > MAX_LOG_BYTES) throw new RangeError("The log is full.");
      file.append(entries);
    });
  }

  /**
   * A gap in the log would make a resume repeat changes, so a log that cannot be written is deleted. The script
   * continues.
   */
  #write(work: (file: LogFile) => void): void {
    if (!this.#file) return;

    try {
      work(this.#file);
    } catch {
      using file = this.#file;
      localPosix.unlink(file.path);
      this.#file = undefined;
    }
  }

  *#entries(): Generator<Frame> {
    const file = this.#file;

    for (const { kind, id, position, length } of file?.frames() ?? []) {
      const payload = file!.read(position, length);
      if (kind === Entry.packed) yield* new FrameDecoder(Infinity).push(inflateRawSync(payload));
      else yield { kind, id, payload };
    }
  }

  #pack(entries: Iterable<Frame>): void {
    this.#file?.rewrite((temp) => {
      let [frames, bytes] = [[] as Uint8Array[], 0];
      const flush = () => {
        if (frames.length === 0) return;
        temp.append(encodeFrame(Entry.packed, 0, deflateRawSync(Buffer.concat(frames), { level: 1 })));
        [frames, bytes] = [[], 0];
      };

      for (const { kind, id, payload } of entries) {
        const frame = encodeFrame(kind, id, payload);

        // Large reads are few, and compressing them would take longer than making them.
        if (payload.length > PACK_FROM_BYTES) {
          flush();
          temp.append(frame);
          continue;
        }
        frames.push(frame);
        if ((bytes += frame.length) >= PACK_BYTES) flush();
      }
      flush();
    });
  }
}
