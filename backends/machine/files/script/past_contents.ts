import { join } from "node:path";
import { crc32 } from "node:zlib";
import type { ChangeLog } from "../changes/change_log.ts";
import { BLOCK_BYTES } from "../changes/change_set.ts";
import { readRange, restoreBytes } from "../changes/contents.ts";
import { localPosix } from "../posix/local_posix.ts";
import { type Posix, writeAll } from "../posix/posix.ts";
import type { Descriptor } from "./descriptors.ts";
import type { Digest } from "./operation_log.ts";

/** What a replayed script has written to one file so far. */
interface Overlay {
  /** A scratch file that has those blocks at their own positions. */
  fd: number;
  blocks: Set<number>;
  /** The file's original content has been truncated from this offset on. */
  firstEnd: number;
}

/**
 * Finds the bytes that a script read, where the log has only their checksum. Most are still in the file. Those that the
 * run itself went on to overwrite are rebuilt, from the undo data and from the writes that the script makes again.
 */
export class PastContents implements Disposable {
  readonly #posix: Posix;
  readonly #changes: ChangeLog;
  readonly #folder: string;
  readonly #wanted: ReadonlySet<string>;
  readonly #overlays = new Map<string, Overlay>();

  /** `wanted` are the identities of the files that will be asked for. */
  constructor(posix: Posix, changes: ChangeLog, folder: string, wanted: ReadonlySet<string>) {
    this.#posix = posix;
    this.#changes = changes;
    this.#folder = folder;
    this.#wanted = wanted;
  }

  /** Returns `undefined` if the bytes cannot be recovered. */
  async read(file: Descriptor, position: number, { length, checksum }: Digest): Promise<Uint8Array | undefined> {
    const present = await readRange(this.#posix, file.path, position, length);
    if (present?.length === length && crc32(present) === checksum) return present;

    const rebuilt = await this.#rebuild(file, position, length);
    return crc32(rebuilt) === checksum ? rebuilt : undefined;
  }

  async write(file: Descriptor, position: number, bytes: Uint8Array): Promise<void> {
    if (!this.#wanted.has(file.identity) || bytes.length === 0) return;

    const { fd, blocks } = this.#overlayOf(file);
    const [first, last] = [blockAt(position), blockAt(position + bytes.length - 1)];

    for (const block of new Set([first, last])) {
      const start = block * BLOCK_BYTES;
      const isCovered = position <= start && start + BLOCK_BYTES <= position + bytes.length;
      if (blocks.has(block) || isCovered) continue;

      await writeAll(localPosix, fd, start, await this.#rebuild(file, start, BLOCK_BYTES));
    }
    await writeAll(localPosix, fd, position, bytes);
    for (let block = first; block <= last; block++) blocks.add(block);
  }

  truncate(file: Descriptor, size: number): void {
    if (!this.#wanted.has(file.identity)) return;

    const overlay = this.#overlayOf(file);
    overlay.firstEnd = Math.min(overlay.firstEnd, size);
    localPosix.truncate(overlay.fd, size);
  }

  [Symbol.dispose](): void {
    for (const { fd } of this.#overlays.values()) localPosix.close(fd);
    this.#overlays.clear();
  }

  async #rebuild(file: Descriptor, position: number, length: number): Promise<Uint8Array> {
    const { fd, blocks, firstEnd } = this.#overlayOf(file);
    const { changes } = this.#changes;
    const bytes = new Uint8Array(length);

    const original = changes.paths.values().find(({ before }) => before?.identity === file.identity)?.before;
    const path = (original && changes.locations().get(original)) ?? file.path;
    const first = bytes.subarray(0, Math.max(0, Math.min(firstEnd, original?.first.size ?? Infinity) - position));

    first.set(await readRange(this.#posix, path, position, first.length) ?? []);
    if (original) restoreBytes(this.#changes, original, position, first);

    for (let block = blockAt(position); block * BLOCK_BYTES < position + length; block++) {
      if (!blocks.has(block)) continue;

      const start = Math.max(position, block * BLOCK_BYTES);
      const part = bytes.subarray(start - position, (block + 1) * BLOCK_BYTES - position).fill(0);
      part.set(localPosix.read(fd, start, part.length));
    }
    return bytes;
  }

  #overlayOf({ identity }: Descriptor): Overlay {
    return this.#overlays.getOrInsertComputed(identity, () => {
      const path = join(this.#folder, "scratch");
      const fd = localPosix.open(path, { read: true, write: true, create: true, truncate: true }, 0o600);

      localPosix.unlink(path);
      return { fd, blocks: new Set(), firstEnd: Infinity };
    });
  }
}

function blockAt(position: number): number {
  return Math.floor(position / BLOCK_BYTES);
}
