import {
  decodeHeader,
  encodeFrame,
  type Frame,
  HEADER_BYTES,
  type Job,
  Kind,
  textOf,
} from "../../../process/frames.ts";
import type { HostConnection } from "../host_connection.ts";
import { control, type ControlRequest } from "./files/control.ts";
import type { HostFiles } from "./files/host_files.ts";
import type { LocalZone } from "./local_time.ts";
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

/** Emscripten's devices buffer random bytes across runs, which would break replay. SQLite reads one of them. */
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

/** A kind of frame that is handled here, and not sent to the host. */
const CONTROL = 0;

/**
 * The character device through which Python reads and writes frames. Bytes in a file, unlike objects passed through
 * Pyodide's foreign function interface, leave no references behind for a rewind to break.
 */
export class HostDevice implements Device {
  readonly #connection: HostConnection;
  readonly #files: HostFiles;
  readonly #zone: LocalZone;
  #unread: Uint8Array = new Uint8Array(0);
  #done?: Frame;

  constructor(connection: HostConnection, files: HostFiles, zone: LocalZone) {
    this.#connection = connection;
    this.#files = files;
    this.#zone = zone;
  }

  /** Makes the job the next thing that Python reads. */
  offer({ clock: _clock, rewind: _rewind, ...job }: Job): void {
    this.#unread = encodeFrame(Kind.start, 0, JSON.stringify(job));
    this.#done = undefined;
    this.#connection.collectAfter(this.#unread.length);
  }

  /** The frame with which Python ended the run. It is held here so that `main.ts` can amend it before it is sent. */
  get done(): Frame | undefined {
    return this.#done;
  }

  read = (_stream: unknown, heap: Int8Array, offset: number, length: number): number => {
    if (this.#unread.length === 0) {
      const { kind, id, payload } = this.#connection.receive();
      this.#unread = encodeFrame(kind, id, payload);
      this.#files.mappings.loadAll();
    }

    const part = this.#unread.subarray(0, length);
    this.#unread = this.#unread.subarray(part.length);
    new Uint8Array(heap.buffer).set(part, offset);
    return part.length;
  };

  /** Python writes each frame whole. */
  write = (_stream: unknown, heap: Int8Array, offset: number, length: number): number => {
    const bytes = new Uint8Array(heap.buffer, offset, length);
    const { kind, id } = decodeHeader(bytes);
    const payload = bytes.subarray(HEADER_BYTES);

    if (kind === CONTROL) return this.#control(JSON.parse(textOf({ kind, id, payload })));
    this.#files.mappings.storeAll();
    if (kind === Kind.cancel) return this.#connection.cancel(id) ? length : 0;

    if (kind === Kind.done) this.#done = { kind, id, payload: payload.slice() };
    else if (kind === Kind.readPackage) this.#unread = this.#readPackage(textOf({ kind, id, payload }));
    else if (kind === Kind.display) this.#unread = encodeFrame(kind, id, this.#connection.display(payload).payload);
    else this.#connection.send(kind, id, payload);
    return length;
  };

  #readPackage(request: string): Uint8Array {
    try {
      return encodeFrame(Kind.reply, 0, this.#connection.readPackage(request));
    } catch (error) {
      return encodeFrame(Kind.failure, 0, (error as Error).message);
    }
  }

  #control(request: ControlRequest | ["time_zone", string | null]): number {
    if (request[0] !== "time_zone") return control(this.#files, request);

    this.#zone.set(request[1]);
    return 0;
  }
}
