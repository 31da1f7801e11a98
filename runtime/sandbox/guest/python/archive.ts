/** A tree of files in one file: the length of its index and its own length, the index as JSON, then the contents. */

const HEADER_BYTES = 8;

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
  const archive = new Uint8Array(HEADER_BYTES + index.length + contentBytes);
  new Uint32Array(archive.buffer, 0, 2).set([index.length, archive.length]);

  let at = HEADER_BYTES;
  for (const bytes of [index, ...files.values()]) {
    archive.set(bytes, at);
    at += bytes.length;
  }
  return archive;
}

/** Keeps the file open and reads only what is asked for, so that an archive costs nothing until it is used. */
export class Archive {
  readonly #file: Deno.FsFile;
  readonly #indexBytes: number;

  constructor(path: string) {
    this.#file = Deno.openSync(path);

    const [indexBytes = 0, totalBytes] = new Uint32Array(this.#readAt(0, new Uint8Array(HEADER_BYTES)).buffer);
    if (totalBytes !== this.#file.statSync().size) throw new Error(`${path} is damaged.`);
    this.#indexBytes = indexBytes;
  }

  list(): [path: string, extent: Extent][] {
    return JSON.parse(new TextDecoder().decode(this.#readAt(HEADER_BYTES, new Uint8Array(this.#indexBytes))));
  }

  /** Fills as much of `target` as the file has from `position` on, and says how much that is. */
  read([start, length]: Extent, position: number, target: Uint8Array): number {
    const wanted = target.subarray(0, Math.max(length - position, 0));
    return this.#readAt(HEADER_BYTES + this.#indexBytes + start + position, wanted).length;
  }

  #readAt(position: number, target: Uint8Array): Uint8Array {
    this.#file.seekSync(position, Deno.SeekMode.Start);

    for (let at = 0; at < target.length;) {
      const count = this.#file.readSync(target.subarray(at));
      if (count === null) throw new Error("An archive in the cache is damaged.");
      at += count;
    }
    return target;
  }
}
