import { basename, dirname, join } from "node:path";
import type { FileBackend } from "../../../backends/machine/files/file_backend.ts";
import type { NamedEncoding } from "../../../runtime/lib/encoding.ts";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { MIB } from "../../../runtime/lib/limits.ts";
import type { ToolContext } from "../../../runtime/tool/tool.ts";
import { isNotFound, missingFile } from "../hints.ts";
import { displayPath } from "../paths.ts";
import { MAX_CONTENT_BYTES } from "../result_size.ts";
import { editBytes, holdsNoText, sameBytes } from "./edit_bytes.ts";
import type { Operation } from "./operation.ts";

/** Every file of a patch is held in memory until all are written, so that each can be put back. */
const MAX_PLAN_BYTES = 256 * MIB;

export interface Version {
  bytes: Uint8Array;
  /** If absent, the backend chooses a new file's mode. */
  mode?: number;
}

/** One file before and after a patch. A missing version means that there is no file. */
export interface Change {
  path: string;
  name: string;
  before?: Version;
  after?: Version;
  movedFrom?: Change;
}

export interface PlanOptions {
  files: FileBackend;
  context: ToolContext;
  /** Turns a path as the patch spells it into an absolute one. */
  resolve(path: string): string;
  named?: NamedEncoding;
}

/** Works out in memory what a patch would do. It writes nothing. */
export class PatchPlan {
  readonly #settings: PlanOptions;
  readonly #realPaths: ReadonlyMap<string, string>;
  /** By real path, so that two names for one file build on each other. */
  readonly #changes = new Map<string, Change>();
  #heldBytes = 0;

  constructor(settings: PlanOptions, realPaths: ReadonlyMap<string, string>) {
    this.#settings = settings;
    this.#realPaths = realPaths;
  }

  get changes(): Change[] {
    return [...this.#changes.values()].filter(({ before, after }) => {
      if (!before || !after) return before !== after;
      return before.mode !== after.mode || !sameBytes(before.bytes, after.bytes);
    });
  }

  async apply({ action, path, from, edit, executable }: Operation): Promise<void> {
    const { files, context, named } = this.#settings;
    const target = await this.#open(path);
    const source = from === undefined ? target : await this.#open(from);

    // Git describes a copy against the source as it was before the patch.
    const old = action === "copy" ? source.before ?? source.after : source.after;
    if (!old && action !== "create" && action !== "upsert") throw await missingFile(source.path, files, context);

    if (target.after && (action === "create" || source !== target)) {
      throw new ToolError(
        "failed",
        `${target.name} already exists. Update it, or delete it first. No file was changed.`,
      );
    }

    const edited = edit ? await editBytes({ name: source.name, bytes: old?.bytes, named }, edit) : old?.bytes;
    const bytes = edited ?? new Uint8Array(0);
    this.#hold(bytes.length - (target.after?.bytes.length ?? 0));

    if (action === "delete" && edit && !holdsNoText(bytes)) {
      throw new ToolError("failed", `${target.name} holds more than the patch deletes. No file was changed.`);
    }
    if (action === "delete" || action === "move") await this.#remove(source, from ?? path);
    if (action === "move") target.movedFrom = source;
    if (action !== "delete") target.after = { bytes, mode: modeAfter(old?.mode, executable) };
  }

  async #open(spelled: string): Promise<Change> {
    const path = this.#settings.resolve(spelled);
    const realPath = this.#realPaths.get(path) ?? path;
    const known = this.#changes.get(realPath);
    if (known) return known;

    const name = displayPath(path, this.#settings.context.scope.machine.workspace);
    const before = await this.#read(path, name);
    const change = { path, name, before, after: before };
    this.#changes.set(realPath, change);
    return change;
  }

  async #read(path: string, name: string): Promise<Version | undefined> {
    const { files, context: { signal } } = this.#settings;
    const part = await files.read(path, { maxBytes: MAX_CONTENT_BYTES + 1 }, { signal }).catch((error) => {
      if (!isNotFound(error)) throw error;
    });
    if (!part) return undefined;

    if (part.bytes.length > MAX_CONTENT_BYTES) {
      const limit = `${MAX_CONTENT_BYTES / MIB} MiB`;
      throw new ToolError("limit_exceeded", `${name} is larger than the ${limit} that patch takes. Use the terminal.`);
    }
    this.#hold(part.bytes.length);
    return { bytes: part.bytes, mode: part.mode };
  }

  /** A link could not be put back if the patch failed later. */
  async #remove(change: Change, spelled: string): Promise<void> {
    const { files, context: { signal }, resolve } = this.#settings;

    for (const path of new Set([resolve(spelled), change.path])) {
      const folder = await files.realPath(dirname(path), { signal });
      if (isSameName(join(folder, basename(path)), this.#realPaths.get(path) ?? path)) continue;
      throw new ToolError("failed", `${path} is a symbolic link. Use the terminal to move or delete it.`);
    }
    change.after = undefined;
  }

  #hold(bytes: number): void {
    this.#heldBytes += bytes;
    if (this.#heldBytes <= MAX_PLAN_BYTES) return;
    throw new ToolError(
      "limit_exceeded",
      `The patch involves over ${MAX_PLAN_BYTES / MIB} MiB of files. Split it up.`,
    );
  }
}

/** macOS gives a real path in the case and the Unicode form that are on the disk. */
function isSameName(a: string, b: string): boolean {
  return a.normalize().toLowerCase() === b.normalize().toLowerCase();
}

/** Git knows only whether a file is executable. Whoever may read it then may run it. */
function modeAfter(mode: number | undefined, executable: boolean | undefined): number | undefined {
  if (executable === undefined) return mode;
  if (mode === undefined) return executable ? 0o755 : undefined;
  return executable ? mode | (mode & 0o444) >> 2 : mode & ~0o111;
}
