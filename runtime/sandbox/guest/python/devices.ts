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
