import type { Device, FileSystem } from "./pyodide.ts";

export function mountDevice(fs: FileSystem, path: string, device: Device): void {
  const number = fs.makedev(fs.createDevice.major++, 0);
  fs.registerDevice(number, device);
  fs.mkdev(path, number);
}

/** Sends a standard stream to `write`. Pyodide's own streams read the clock on every write, which would be recorded. */
export function redirect(fs: FileSystem, fd: number, path: string, write: (bytes: Uint8Array) => number): void {
  fs.close(fs.streams[fd]!);
  fs.unlink(path);

  mountDevice(fs, path, {
    read: () => 0,
    write: (_stream, heap, offset, length) => write(new Uint8Array(heap.buffer, offset, length)),
  });
  fs.open(path, "w");
}

/** Emscripten's own keep random bytes from one run for the next, which then could not be replayed. SQLite reads one. */
export function mountRandomDevices(fs: FileSystem): void {
  for (const path of ["/dev/random", "/dev/urandom"]) {
    fs.unlink(path);
    mountDevice(fs, path, {
      read: (_stream, heap, offset, length) =>
        crypto.getRandomValues(new Uint8Array(heap.buffer as ArrayBuffer, offset, length)).length,
      write: (_stream, _heap, _offset, length) => length,
    });
  }
}
