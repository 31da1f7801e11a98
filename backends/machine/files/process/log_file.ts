import { localPosix } from "../posix/local_posix.ts";
import { framesIn, type ReadAt, type StoredFrame } from "./frame_file.ts";

/** A private file of frames that only grows. What has been appended survives the death of the process. */
export class LogFile implements Disposable {
  readonly path: string;
  size = 0;

  readonly #isDurable: boolean;
  #fd: number;

  /** A durable log survives a loss of power too. */
  constructor(path: string, { create = true, isDurable = false } = {}) {
    this.path = path;
    this.#isDurable = isDurable;
    this.#fd = localPosix.open(path, { read: true, write: true, create }, 0o600);

    const { size } = localPosix.fstat(this.#fd);
    for (const { position, length } of framesIn(this.read, size)) this.size = position + length;
    if (this.size < size) this.truncate(this.size);
  }

  read: ReadAt = (position, length) => localPosix.read(this.#fd, position, length);

  frames(): Generator<StoredFrame> {
    return framesIn(this.read, this.size);
  }

  /** Appends whole frames, or throws and appends nothing. */
  append(frames: Uint8Array): void {
    try {
      for (let at = 0; at < frames.length;) at += localPosix.write(this.#fd, this.size + at, frames.subarray(at));
      this.size += frames.length;
    } catch (error) {
      this.truncate(this.size);
      throw error;
    }
  }

  /** Flushes a durable log to the disk. Call it before making a change that depends on what was appended. */
  commit(): void {
    if (this.#isDurable) localPosix.sync(this.#fd, "data");
  }

  truncate(size: number): void {
    localPosix.truncate(this.#fd, size);
    this.size = size;
  }

  /** Replaces its content, in one step, with what `fill` appends to a new log. A failure leaves it as it was. */
  rewrite(fill: (temp: LogFile) => void): void {
    using temp = new LogFile(`${this.path}.new`, { isDurable: this.#isDurable });

    try {
      temp.truncate(0);
      fill(temp);
      temp.commit();
      localPosix.rename(temp.path, this.path);
    } catch (error) {
      localPosix.unlink(temp.path);
      throw error;
    }
    [this.#fd, temp.#fd, this.size] = [temp.#fd, this.#fd, temp.size];
  }

  [Symbol.dispose](): void {
    localPosix.close(this.#fd);
  }
}
