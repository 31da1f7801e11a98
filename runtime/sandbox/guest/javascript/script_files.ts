import type { Job } from "../../../process/frames.ts";
import { FileClient } from "../file_client.ts";
import type { HostConnection } from "../host_connection.ts";
import type { ScriptResult } from "../serve.ts";
import type { Answer } from "./prelude/natives.ts";

class FileError extends Error {
  readonly code: string;

  /** The message is the policy's reason, if it was the policy that refused. */
  constructor(code: string, reason?: string) {
    super(reason);
    this.code = code;
  }
}

/** Passes the operations of a script's `fs` to the file process. The script's descriptors are kept in the prelude. */
export class ScriptFiles {
  readonly #connection: HostConnection;
  readonly #client: FileClient;
  #hasAskedForFolder = false;

  constructor(connection: HostConnection, channel: string) {
    this.#connection = connection;
    this.#client = new FileClient(connection, channel, (code, refusal) => new FileError(code, refusal?.message));
  }

  startRun(): void {
    this.#client.startRun();
    this.#hasAskedForFolder = false;
  }

  /** Returns the bytes of a `read`, or else the JSON of an `Answer`. */
  perform(json: string, input?: ArrayBuffer): string | ArrayBuffer {
    const request = JSON.parse(json);

    try {
      const { value, bytes } = this.#client.transfer(request, input && new Uint8Array(input));
      this.#connection.collectAfter(bytes.length + (input?.byteLength ?? 0));
      return request[0] === "read" ? bytes.slice().buffer : JSON.stringify({ value } satisfies Answer);
    } catch (error) {
      if (!(error instanceof FileError)) throw error;
      return JSON.stringify({ error: { name: "Error", message: error.message, code: error.code } } satisfies Answer);
    }
  }

  exists(path: string): boolean {
    return this.#quietly(() => this.#client.call("stat", path, true));
  }

  /** The folder is a real one, made at first use, so that commands see the same files. */
  makeTemporaryFolder({ temporaryFolder }: Job): void {
    if (temporaryFolder === undefined || this.#hasAskedForFolder) return;

    this.#hasAskedForFolder = true;
    this.#quietly(() => this.#client.call("mkdir", temporaryFolder, 0o700));
  }

  /**
   * Removes the temporary folder if it is empty. An error that a denial caused gets that denial's code. `warn` is told
   * of the other denials, which `existsSync` or a `catch` may have hidden.
   */
  endRun({ temporaryFolder, keep }: Job, result: ScriptResult, warn: (line: string) => void): ScriptResult {
    const { lastDenial, unseenDenials } = this.#client;
    if (this.#hasAskedForFolder && !keep) this.#quietly(() => this.#client.call("rmdir", temporaryFolder!));

    const isShown = (reason: string) => "error" in result && result.error.includes(reason);
    for (const reason of unseenDenials) if (!isShown(reason)) warn(`[A file operation was refused. ${reason}]\n`);
    return lastDenial && isShown(lastDenial.message) ? { ...result, error_code: lastDenial.code } : result;
  }

  /** Returns whether the operation succeeded. */
  #quietly(operation: () => unknown): boolean {
    this.#client.isQuiet = true;

    try {
      operation();
      return true;
    } catch (error) {
      if (!(error instanceof FileError)) throw error;
      return false;
    } finally {
      this.#client.isQuiet = false;
    }
  }
}
