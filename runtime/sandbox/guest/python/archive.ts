/**
 * A tree of files in one file: the length of its index, the index as JSON, then the contents. All that is padded to
 * whole blocks, and followed by a checksum for each block.
 */

const WORD_BYTES = 4;
const BLOCK_BYTES = 32 * 1024;

/** Where a file's bytes lie, counted from the end of the index. */
export type Extent = [start: number, length: number];

export function encodeArchive(files: ReadonlyMap<string, Uint8Array>): Uint8Array {
  const extents: [string, Extent][] = [];
  let contentBytes = 0;
  for (const [path, { length }] of files) {
    extents.push([path, [contentBytes, length]]);
    contentBytes += length;
  }

  const index = new TextEncoder().encode(JSON.stringify(extents));
  const blocks = Math.ceil((WORD_BYTES + index.length + contentBytes) / BLOCK_BYTES);
  const archive = new Uint8Array(blocks * (BLOCK_BYTES + WORD_BYTES));
  new Int32Array(archive.buffer)[0] = index.length;

  let at = WORD_BYTES;
  for (const bytes of [index, ...files.values()]) {
    archive.set(bytes, at);
    at += bytes.length;
  }

  const checksums = new Int32Array(archive.buffer, blocks * BLOCK_BYTES);
  for (let block = 0; block < blocks; block++) {
    checksums[block] = checksumOf(new Int32Array(archive.buffer, block * BLOCK_BYTES, BLOCK_BYTES / WORD_BYTES), block);
  }
  return archive;
}

export function isIntactArchive(path: string): boolean {
  try {
    using _archive = new Archive(path);
    return true;
  } catch {
    return false;
  }
}

/**
 * Keeps the file open and reads only what is asked for, so that an archive takes no memory until it is used. Every
 * block is checked when the file is opened, and again whenever it is read, since a process can live for days.
 */
export class Archive implements Disposable {
  readonly #path: string;
  readonly #file: Deno.FsFile;
  readonly #checksums: Int32Array<ArrayBuffer>;
  readonly #indexBytes: number;
  readonly #words = new Int32Array(BLOCK_BYTES / WORD_BYTES);
  readonly #bytes = new Uint8Array(this.#words.buffer);
  /** The index of the block that is in the buffer. */
  #loaded?: number;

  /** A caller that reads all of it at once does not need `checkFirst`. */
  constructor(path: string, { checkFirst = true } = {}) {
    this.#path = path;
    this.#file = Deno.openSync(path);

    try {
      const blocks = this.#file.statSync().size / (BLOCK_BYTES + WORD_BYTES);
      if (blocks === 0 || !Number.isInteger(blocks)) throw this.#damaged();

      this.#checksums = new Int32Array(blocks);
      this.#fill(new Uint8Array(this.#checksums.buffer), blocks * BLOCK_BYTES);
      if (checkFirst) this.check();

      this.#load(0);
      this.#indexBytes = this.#words[0]!;
    } catch (error) {
      this.#file.close();
      throw error;
    }
  }

  /** Reads every block, and throws if one is damaged. */
  check(): void {
    this.#loaded = undefined;
    for (let block = 0; block < this.#checksums.length; block++) this.#load(block);
  }

  list(): [path: string, extent: Extent][] {
    return JSON.parse(new TextDecoder().decode(this.#readAt(WORD_BYTES, new Uint8Array(this.#indexBytes))));
  }

  /** Fills as much of `target` as the file has from `position` on, and returns how much that is. */
  read([start, length]: Extent, position: number, target: Uint8Array): number {
    const wanted = target.subarray(0, Math.max(length - position, 0));
    return this.#readAt(WORD_BYTES + this.#indexBytes + start + position, wanted).length;
  }

  [Symbol.dispose](): void {
    this.#file.close();
  }

  #readAt(position: number, target: Uint8Array): Uint8Array {
    for (let at = 0; at < target.length;) {
      this.#load(Math.floor((position + at) / BLOCK_BYTES));

      const start = (position + at) % BLOCK_BYTES;
      const part = this.#bytes.subarray(start, start + target.length - at);
      target.set(part, at);
      at += part.length;
    }
    return target;
  }

  #load(block: number): void {
    if (block === this.#loaded) return;

    this.#loaded = undefined;
    this.#fill(this.#bytes, block * BLOCK_BYTES);
    if (checksumOf(this.#words, block) !== this.#checksums[block]) throw this.#damaged();
    this.#loaded = block;
  }

  #fill(target: Uint8Array, position: number): void {
    this.#file.seekSync(position, Deno.SeekMode.Start);

    for (let at = 0; at < target.length;) {
      const count = this.#file.readSync(target.subarray(at));
      if (count === null) throw this.#damaged();
      at += count;
    }
  }

  #damaged(): Error {
    return new Error(`${this.#path} is damaged. It is rebuilt when a sandbox next starts, so run the script again.`);
  }
}

/**
 * Each step is reversible, so a change to one word always shows, and a block of zeros never sums to zero. There is no
 * cheap standard checksum here: Web Crypto is asynchronous, and loading `node:zlib` would add 20 ms to each start.
 */
function checksumOf(words: Int32Array, block: number): number {
  let sum = block + 1;
  for (let at = 0; at < words.length; at++) {
    sum = Math.imul(sum ^ words[at]!, 0x9e3779b1);
    sum ^= sum >>> 15;
  }
  return sum;
}
