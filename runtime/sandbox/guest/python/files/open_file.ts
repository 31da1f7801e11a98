import type { FileStat } from "../../../file_operations.ts";
import type { HostFiles } from "./host_files.ts";

/** The most that one operation carries, and so about the most that reading or writing a file in order holds. */
const WINDOW_BYTES = 1024 * 1024;
/** A file up to this size is replaced in one step. */
const MAX_WRITE_BYTES = 32 * WINDOW_BYTES;

/**
 * A file of the host that the script has open. It holds one range of the file: a window while the script reads or
 * appends, and all of it once the script changes what was already there.
 */
export class OpenFile {
  path: string;
  /** Descriptors that lead here. */
  users = 0;
  /** The file has lost its name. As on Unix, it lives on for those who have it open, and is never written back. */
  isOrphan = false;

  readonly #host: HostFiles;
  /** As the host last told it. */
  #saved: FileStat;
  #size: number;
  #start = 0;
  #bytes: Uint8Array = new Uint8Array(0);
  #length = 0;
  #change: "none" | "appended" | "rewritten" = "none";
  #hasGoneBack = false;
  #isStale = false;
  /** Something other than the script took the file's name, so what is written to it would be lost unawares. */
  #hasVanished = false;

  constructor(host: HostFiles, path: string, stat: FileStat, data = "") {
    this.#host = host;
    this.path = path;
    this.#saved = stat;
    this.#size = stat.size;
    this.#hold(0, Uint8Array.fromBase64(data));
  }

  get stat(): FileStat {
    this.#refresh();
    return { ...this.#saved, size: this.#size };
  }

  read(target: Uint8Array, position: number): number {
    this.#refresh();
    if (position >= this.#size) return 0;

    if (position < this.#start || position >= this.#start + this.#length) {
      this.flush();
      this.#hold(position, this.#fetch(position));
    }

    const part = this.#bytes.subarray(position - this.#start, this.#length).subarray(0, target.length);
    target.set(part);

    // SQLite takes a short read for the end of the file.
    const wantsMore = part.length > 0 && part.length < target.length;
    return wantsMore ? part.length + this.read(target.subarray(part.length), position + part.length) : part.length;
  }

  write(source: Uint8Array, position: number): void {
    this.#refreshToChange();
    this.#hasGoneBack ||= position < this.#size;

    if (position < this.#saved.size || this.#change === "rewritten") this.#holdToRewrite();
    else this.#holdToAppend();

    this.#resize(Math.max(this.#size, position + source.length));
    this.#bytes.set(source, position - this.#start);

    if (this.#length > 2 * WINDOW_BYTES && !this.#hasGoneBack && !this.isOrphan) {
      this.flush();
      this.#hold(this.#size, new Uint8Array(0));
    }
  }

  truncate(size: number): void {
    this.#refreshToChange();
    if (size === this.#size) return;

    if (size === 0) this.#hold(this.#size = 0, new Uint8Array(0));
    this.#holdToRewrite();
    this.#resize(size);
  }

  flush(): void {
    if (this.#change === "none" || this.isOrphan) return;

    const from = this.#change === "appended" ? this.#saved.size - this.#start : 0;
    let op: "write" | "append" = this.#change === "appended" ? "append" : "write";

    for (let at = from; op === "write" || at < this.#length; at += MAX_WRITE_BYTES, op = "append") {
      const data = this.#bytes.subarray(at, Math.min(at + MAX_WRITE_BYTES, this.#length)).toBase64();
      this.#saved = this.#host.do(op, this.path, { data });
    }

    this.#change = "none";
    if (this.#saved.size !== this.#size) this.#hold(this.#size = this.#saved.size, new Uint8Array(0));
  }

  /** Something else may have changed the file. */
  markStale(): void {
    this.#isStale = true;
  }

  /** To be called before the file loses its name, while it can still be read. */
  holdWhole(): void {
    if (this.#start === 0 && this.#length === this.#size) return;

    this.flush();
    const whole = new Uint8Array(this.#size);
    for (let at = 0; at < whole.length; at += WINDOW_BYTES) {
      whole.set(this.#fetch(at).subarray(0, whole.length - at), at);
    }
    this.#hold(0, whole);
  }

  #refreshToChange(): void {
    this.#refresh();
    if (this.#hasVanished) throw this.#host.error("ESTALE");
  }

  #refresh(): void {
    if (!this.#isStale || this.#change !== "none" || this.isOrphan) return;
    this.#isStale = false;

    try {
      const now = this.#host.do("stat", this.path);
      this.isOrphan = this.#hasVanished = now.ino !== this.#saved.ino;
      if (this.isOrphan) return;

      this.#saved = now;
      this.#size = now.size;
      this.#hold(0, new Uint8Array(0));
    } catch {
      this.isOrphan = this.#hasVanished = true;
    }
  }

  #fetch(start: number): Uint8Array {
    if (this.isOrphan) throw this.#host.error("ESTALE");
    return Uint8Array.fromBase64(this.#host.do("read", this.path, { start, length: WINDOW_BYTES }).data);
  }

  #holdToAppend(): void {
    if (this.#start + this.#length !== this.#size) this.#hold(this.#size, new Uint8Array(0));
    this.#change = "appended";
  }

  #holdToRewrite(): void {
    this.holdWhole();
    this.#change = "rewritten";
  }

  #hold(start: number, bytes: Uint8Array): void {
    this.#start = start;
    this.#bytes = bytes;
    this.#length = bytes.length;
  }

  /** Moves the end of the file, which the held range reaches. New room holds zeros. */
  #resize(size: number): void {
    const length = size - this.#start;

    if (length > this.#bytes.length) {
      const larger = new Uint8Array(Math.max(length, Math.ceil(this.#bytes.length * 1.5)));
      larger.set(this.#bytes);
      this.#bytes = larger;
    }
    this.#bytes.fill(0, length, this.#length);
    this.#length = length;
    this.#size = size;
  }
}
