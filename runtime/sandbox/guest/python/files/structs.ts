/** The C structures of Emscripten's system calls. */

import { escapePath, unescapeBytes } from "../../../../lib/escaped_bytes.ts";
import type { FolderEntry, LockType, RangeLock, Stat, StatFs } from "../../../file_protocol.ts";

export const DIRENT_BYTES = 280;

const SECOND = 1_000_000_000n;
const SPECIAL_TIMES: Record<number, string> = { [2 ** 30 - 1]: "now", [2 ** 30 - 2]: "keep" };
const LOCK_TYPES: readonly LockType[] = ["shared", "exclusive", "none"];

/** Reads and writes the interpreter's memory. Addresses may come as negative numbers, past 2 GB. */
export class Structs {
  readonly #memory: WebAssembly.Memory;

  constructor(memory: WebAssembly.Memory) {
    this.#memory = memory;
  }

  bytes(address: number, length?: number): Uint8Array {
    return new Uint8Array(this.#memory.buffer, address >>> 0, length);
  }

  int(address: number): number {
    return this.#view(address).getInt32(0, true);
  }

  setInt(address: number, value: number): void {
    this.#view(address).setInt32(0, value, true);
  }

  text(address: number): string {
    if (address === 0) return "";

    const bytes = this.bytes(address);
    return escapePath(bytes.subarray(0, bytes.indexOf(0)));
  }

  /** Writes as much as fits, and returns the number of bytes written. */
  setText(address: number, room: number, text: string): number {
    const bytes = unescapeBytes(text).subarray(0, room);
    this.bytes(address).set(bytes);
    return bytes.length;
  }

  setStat(address: number, stat: Stat): void {
    const view = this.#view(address);

    [stat.dev, stat.mode, stat.nlink, stat.uid, stat.gid, 0].forEach((value, at) =>
      view.setUint32(4 * at, value, true)
    );
    view.setBigInt64(24, BigInt(stat.size), true);
    view.setInt32(32, 4096, true);
    view.setInt32(36, stat.blocks, true);
    view.setBigUint64(88, BigInt(stat.ino), true);

    [stat.atime, stat.mtime, stat.ctime].map(BigInt).forEach((time, index) => {
      const fraction = (time % SECOND + SECOND) % SECOND;
      view.setBigInt64(40 + 16 * index, (time - fraction) / SECOND, true);
      view.setUint32(48 + 16 * index, Number(fraction), true);
    });
  }

  setStatFs(address: number, { blockSize, blocks, freeBlocks, availableBlocks, files, freeFiles }: StatFs): void {
    const view = this.#view(address);

    this.bytes(address, 68).fill(0);
    for (const at of [4, 60]) view.setUint32(at, blockSize, true);
    view.setUint32(56, 255, true);
    [blocks, freeBlocks, availableBlocks, files, freeFiles].forEach((count, index) =>
      view.setBigUint64(8 + 8 * index, BigInt(count), true)
    );
  }

  /** `next` is the position of the entry after it. */
  setDirent(address: number, [name, type, ino]: FolderEntry, next: number): void {
    const view = this.#view(address);

    view.setBigUint64(0, BigInt(ino), true);
    view.setBigInt64(8, BigInt(next), true);
    view.setUint16(16, DIRENT_BYTES, true);
    view.setUint8(18, type >> 12);
    this.setText(address + 19, DIRENT_BYTES - 19, `${name}\0`);
  }

  /** The time of access and the time of change, as `utimensat` takes them. */
  times(address: number): [string, string] {
    const time = (at: number) => {
      const view = this.#view(address + at);
      const fraction = view.getInt32(8, true);
      return SPECIAL_TIMES[fraction] ?? String(view.getBigInt64(0, true) * SECOND + BigInt(fraction));
    };
    return address === 0 ? ["now", "now"] : [time(0), time(16)];
  }

  lock(address: number): { type?: LockType; whence: number; start: number; length: number } {
    const view = this.#view(address);
    const [start = 0, length = 0] = [8, 16].map((at) => Number(view.getBigInt64(at, true)));
    return { type: LOCK_TYPES[view.getInt16(0, true)], whence: view.getInt16(2, true), start, length };
  }

  /** The answer to F_GETLK. The process that holds the lock is not told. */
  setLock(address: number, lock: RangeLock | null): void {
    const view = this.#view(address);
    view.setInt16(0, LOCK_TYPES.indexOf(lock?.[0] ?? "none"), true);
    if (!lock) return;

    view.setInt16(2, 0, true);
    view.setBigInt64(8, BigInt(lock[1]), true);
    view.setBigInt64(16, BigInt(lock[2]), true);
    view.setInt32(24, -1, true);
  }

  #view(address: number): DataView {
    return new DataView(this.#memory.buffer, address >>> 0);
  }
}
