import { resolve } from "node:path";
import { type FileError, MAX_FILE_ERRORS } from "../../../../runtime/runs/file_service.ts";
import type { FileFailure } from "../../../../runtime/sandbox/file_protocol.ts";
import type { Request } from "./request.ts";

/** These fail in ordinary use: when a path is not a link, or a lock is taken. */
const NOT_REPORTED = new Set(["readlink", "lockFile", "lockRange", "findLock"]);

/** These only look, so they say less about a path than the operation that a script wanted to make. */
const PROBES = new Set(["stat", "access", "fstat", "close"]);

/** Files that SQLite and Python look for by themselves. */
const INCIDENTAL = /-(journal|wal|shm)$|\/__pycache__(\/|$)/;

/** The paths whose latest operation failed, so that people can be shown why. No resume depends on it. */
export class PathErrors {
  readonly #errors = new Map<string, FileError>();

  list(): FileError[] {
    return [...this.#errors.values()];
  }

  /** `openPath` is the path of the request's descriptor, if it has one. */
  noteFailure(request: Request, { errno, refusal }: FileFailure, openPath?: string): void {
    const [operation] = request;
    const [path] = pathsIn(request, openPath);
    if (path === undefined || NOT_REPORTED.has(operation) || INCIDENTAL.test(path)) return;
    if (PROBES.has(operation) && this.#errors.has(path)) return;
    if (operation === "mkdir" && errno === "EEXIST") return this.noteSuccess(["stat", path, true]);

    this.#errors.delete(path);
    this.#errors.set(path, { path, operation, code: errno, reason: refusal?.message });
    if (this.#errors.size > MAX_FILE_ERRORS) this.#errors.delete(this.#errors.keys().next().value!);
  }

  noteSuccess(request: Request, openPath?: string): void {
    if (this.#errors.size === 0) return;

    for (const path of pathsIn(request, openPath)) {
      if (!PROBES.has(request[0]) || this.#errors.get(path)?.code === "ENOENT") this.#errors.delete(path);
    }
  }
}

function pathsIn([operation, ...args]: Request, openPath?: string): string[] {
  if (openPath !== undefined) return [openPath];

  const texts = args.slice(operation === "symlink" ? 1 : 0).filter((arg) => typeof arg === "string");
  return texts.filter((text) => text.startsWith("/")).map((path) => resolve(path));
}
