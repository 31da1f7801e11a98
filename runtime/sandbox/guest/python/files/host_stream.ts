import { type FileStat, FileType } from "../../../file_operations.ts";
import type { EmscriptenModule, Stream } from "../pyodide.ts";
import type { HostFiles } from "./host_files.ts";
import type { OpenFile } from "./open_file.ts";
import { Flag, type OpenFiles } from "./open_files.ts";

/** Any number that the in-memory file system does not use. */
const HOST_DEVICE = 77;
const BLOCK_BYTES = 4096;

/** What Emscripten knows of an open host file. A folder's `entries` are filled in when it is listed. */
export interface HostNode {
  id: number;
  mode: number;
  entries?: Map<string, number>;
  isOnHost: true;
}

export function emscriptenStat(stat: FileStat): object {
  const [atime, mtime, ctime] = [stat.atime, stat.mtime, stat.ctime].map((time) => new Date(time));
  return {
    ...stat,
    atime,
    mtime,
    ctime,
    dev: HOST_DEVICE,
    rdev: 0,
    blksize: BLOCK_BYTES,
    blocks: Math.ceil(stat.size / 512),
  };
}

/** A descriptor for a file or folder of the host. */
export function hostStream(
  module: EmscriptenModule,
  host: HostFiles,
  files: OpenFiles,
  file: OpenFile,
  flags: number,
): Stream {
  const { ino, mode } = file.stat;
  const node: HostNode = { id: ino, mode, isOnHost: true };
  const view = (heap: Int8Array, offset: number, length: number) =>
    new Uint8Array(heap.buffer, heap.byteOffset + offset, length);

  const operations = {
    read: (_stream: Stream, heap: Int8Array, offset: number, length: number, position: number) =>
      file.read(view(heap, offset, length), position),

    write(_stream: Stream, heap: Int8Array, offset: number, length: number, position: number) {
      file.write(view(heap, offset, length), position);
      return length;
    },

    llseek(stream: Stream, offset: number, whence: number) {
      const position = offset + (whence === 2 ? file.stat.size : whence * stream.position);
      if (position < 0) throw host.error("EINVAL");
      return position;
    },

    setattr(_stream: Stream, { size, mode }: { size?: number; mode?: number }) {
      if (size !== undefined) file.truncate(size);
      if (mode !== undefined) host.do("chmod", file.path, { mode: mode & ~FileType.mask });
    },

    // A mapping is a copy, written back when it is synced or unmapped. SQLite needs one for a database in WAL mode.
    mmap(_stream: Stream, length: number, position: number) {
      const ptr = module.mmapAlloc(length);
      if (!ptr) throw host.error("ENOMEM");

      file.read(new Uint8Array(module.memory.buffer, ptr, length), position);
      return { ptr, allocated: true };
    },

    msync(_stream: Stream, bytes: Uint8Array, position: number, length: number) {
      file.write(bytes.subarray(0, length), position);
      return 0;
    },

    getattr: () => emscriptenStat(file.stat),
    dup: () => file.users++,
    close: () => files.close(file),
  };

  const lasting = flags & ~(Flag.exclusive | Flag.truncate);
  return module.FS.createStream({
    node,
    path: file.path,
    flags: lasting,
    position: 0,
    seekable: true,
    stream_ops: operations,
  });
}
