import { HEADER_BYTES, Kind } from "../../../../process/frames.ts";
import {
  decodeMessage,
  encodeMessage,
  type FileFailure,
  type FileOperation,
  type FileOperations,
  FrameReader,
  MAX_REQUEST_BYTES,
  type Message,
  type OpenFlags,
  pipesOf,
} from "../../../file_protocol.ts";
import type { HostLink } from "../../host_connection.ts";
import type { EmscriptenModule } from "../pyodide.ts";

const MAX_REFUSALS_KEPT = 10;

type Request<Name extends FileOperation> = [Name, ...Parameters<FileOperations[Name]>];
type Value<Name extends FileOperation> = ReturnType<FileOperations[Name]>;

export type Refusal = NonNullable<FileFailure["refusal"]> & { errno: number };

/** Has the file process make one operation at a time, and waits for it. A failure is thrown as a system call's error. */
export class FileClient {
  /** Why Talaria last refused an operation. An errno has no room for that. */
  lastRefusal?: Refusal;
  /** The messages of refusals that the script may never have seen, as `glob` and `os.path.exists` swallow errors. */
  readonly unseenRefusals: Set<string> = new Set();
  isQuiet = false;
  /** How many operations this process has asked for. */
  count = 0;

  readonly #module: EmscriptenModule;
  readonly #link: HostLink;
  readonly #requests: Deno.FsFile;
  readonly #replies: Deno.FsFile;
  readonly #reader = new FrameReader(Infinity);
  readonly #request = new Uint8Array(HEADER_BYTES + MAX_REQUEST_BYTES);
  #isAttached = false;

  constructor(module: EmscriptenModule, link: HostLink, channel: string) {
    // Opened both ways, a named pipe does not wait for its other end.
    const open = (path: string) => Deno.openSync(path, { read: true, write: true });

    this.#module = module;
    this.#link = link;
    this.#requests = open(pipesOf(channel).requests);
    this.#replies = open(pipesOf(channel).replies);
  }

  startRun(): void {
    this.#isAttached = this.isQuiet = false;
    this.lastRefusal = undefined;
    this.unseenRefusals.clear();
  }

  /** Whether the script has done nothing that takes time, or tells it the time, since the last operation. */
  get isUpToDate(): boolean {
    return this.#isAttached && !this.#link.hasUncommitted;
  }

  call<Name extends FileOperation>(...request: Request<Name>): Value<Name> {
    return this.transfer<Name>(request).value;
  }

  /** For an operation whose request or reply is followed by bytes. Those of the reply are valid until the next. */
  transfer<Name extends FileOperation>(request: Request<Name>, bytes?: Uint8Array): Message<Value<Name>> {
    if (!this.#isAttached) this.#link.send(Kind.attach, 0);
    this.#isAttached = true;

    // The record of file operations must never be ahead of the journal, or a resume could not repeat them.
    if (this.#link.hasUncommitted) this.#link.commit();

    const frame = encodeMessage(Kind.call, request, bytes, this.#request);
    for (let at = 0; at < frame.length;) at += this.#requests.writeSync(at === 0 ? frame : frame.subarray(at));
    this.count++;

    while (true) {
      const reply = this.#reader.add(this.#replies.readSync(this.#reader.room) ?? 0);
      if (!reply) continue;

      if (reply.kind === Kind.reply) return decodeMessage(reply);
      throw this.#failure(request, decodeMessage<FileFailure>(reply).value);
    }
  }

  error(name: string): Error {
    return new this.#module.FS.ErrnoError(this.#errno(name));
  }

  #errno(name: string): number {
    const { ERRNO_CODES: codes } = this.#module;
    return codes[name] ?? codes.EIO!;
  }

  #failure([name, , , flags]: readonly unknown[], { errno, refusal }: FileFailure): Error {
    if (refusal && !this.isQuiet) {
      this.lastRefusal = { ...refusal, errno: this.#errno(errno) };

      // Only SQLite swallows this one, and it then opens the database for reading.
      const isOpeningToWrite = name === "open" && (flags as OpenFlags).write;
      if (!isOpeningToWrite && this.unseenRefusals.size < MAX_REFUSALS_KEPT) this.unseenRefusals.add(refusal.message);
    }
    return this.error(errno);
  }
}
