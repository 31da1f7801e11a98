import { HEADER_BYTES, Kind } from "../../process/frames.ts";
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
} from "../file_protocol.ts";
import type { HostConnection } from "./host_connection.ts";
import { makePipes } from "./process/libc.ts";

const MAX_DENIALS_KEPT = 10;

type Request<Name extends FileOperation> = [Name, ...Parameters<FileOperations[Name]>];
type Value<Name extends FileOperation> = ReturnType<FileOperations[Name]>;

type Refusal = NonNullable<FileFailure["refusal"]>;

/** Creates the error that the interpreter expects for a name such as "ENOENT". */
type ErrorFactory = (name: string, refusal?: Refusal) => Error & { errno?: number };

/** Sends one operation at a time to the file process, and blocks for the reply. A failure is thrown. */
export class FileClient {
  /** Why the policy last denied an operation. An errno alone cannot carry the reason. */
  lastDenial?: Refusal & { errno?: number };
  /** Denial messages that the script may not have seen, because `glob` and `os.path.exists` swallow errors. */
  readonly unseenDenials: Set<string> = new Set();
  isQuiet = false;
  /** How many operations this process has asked for. */
  count = 0;
  readonly error: ErrorFactory;

  readonly #connection: HostConnection;
  readonly #requests: Deno.FsFile;
  readonly #replies: Deno.FsFile;
  readonly #reader = new FrameReader(Infinity);
  readonly #request = new Uint8Array(HEADER_BYTES + MAX_REQUEST_BYTES);
  #isAttached = false;

  constructor(connection: HostConnection, channel: string, error: ErrorFactory) {
    // A named pipe that is opened for both reading and writing does not block until its other end is opened.
    const open = (path: string) => Deno.openSync(path, { read: true, write: true });

    makePipes(Object.values(pipesOf(channel)));
    this.error = error;
    this.#connection = connection;
    this.#requests = open(pipesOf(channel).requests);
    this.#replies = open(pipesOf(channel).replies);
  }

  startRun(): void {
    this.#isAttached = this.isQuiet = false;
    this.lastDenial = undefined;
    this.unseenDenials.clear();
  }

  /** Whether the script has neither waited for the host nor read the clock since the last operation. */
  get isUpToDate(): boolean {
    return this.#isAttached && !this.#connection.hasUncommitted;
  }

  call<Name extends FileOperation>(...request: Request<Name>): Value<Name> {
    return this.transfer<Name>(request).value;
  }

  /** For an operation whose request or reply is followed by bytes. Those of the reply are valid until the next. */
  transfer<Name extends FileOperation>(request: Request<Name>, bytes?: Uint8Array): Message<Value<Name>> {
    if (!this.#isAttached) this.#connection.send(Kind.attach, 0);
    this.#isAttached = true;

    // The record of file operations must never be ahead of the journal, or a resume could not repeat them.
    if (this.#connection.hasUncommitted) this.#connection.commit();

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

  #failure([name, , , flags]: readonly unknown[], { errno, refusal }: FileFailure): Error {
    const error = this.error(errno, refusal);

    if (refusal && !this.isQuiet) {
      this.lastDenial = { ...refusal, errno: error.errno };

      // Only SQLite swallows this one, and it then opens the database for reading.
      const isOpeningToWrite = name === "open" && (flags as OpenFlags).write;
      if (!isOpeningToWrite && this.unseenDenials.size < MAX_DENIALS_KEPT) this.unseenDenials.add(refusal.message);
    }
    return error;
  }
}
