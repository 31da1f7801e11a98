import { dirname, join } from "node:path";
import { sha256 } from "../../lib/hash.ts";
import { MIB } from "../../lib/limits.ts";
import { temporaryFolderOf } from "../../policy/temporary_paths.ts";
import {
  isSavedOutput,
  isSavedOutputName,
  SAVED_OUTPUT_NAME,
  SAVED_OUTPUT_PREFIX,
  savedOutputName,
} from "../../tool/saved_output.ts";
import type { Principal } from "../../tool/scope.ts";

const DAY_MS = 24 * 3600 * 1000;
const PRUNE_INTERVAL_MS = 60_000;

/** What a temporary folder loses can be restored from the home folder. */
const IN_TEMPORARY = { days: 2, bytes: 256 * MIB };
const IN_HOME = { days: 30, bytes: 1024 * MIB };

const MENTIONED = new RegExp(SAVED_OUTPUT_NAME.source, "g");
const MAX_MENTIONS = 50;

/**
 * Output that was too long for a model. Each is a file in the temporary folder of the owner's machine, where its tools
 * can read it. A restart or a new container empties that folder, so Talaria's home folder has a copy.
 */
export class SavedOutputs {
  readonly #copies: string;
  readonly #prunedAt = new Map<string, number>();

  constructor(home: string) {
    this.#copies = join(home, "outputs");
  }

  /** Returns the path on the principal's machine. */
  async save(principal: Principal, text: string, extension: string, signal: AbortSignal): Promise<string> {
    const { machine, batch } = principal;
    const bytes = new TextEncoder().encode(text);
    const name = savedOutputName(principal, sha256(bytes), extension);
    const path = await this.#place(principal, name, bytes, signal);

    // These two have a temporary folder that lasts as long as they do.
    if (!batch && !machine.isolation?.workspaceId) {
      await Deno.mkdir(this.#copies, { recursive: true, mode: 0o700 });
      await replaceFile(join(this.#copies, name), bytes);
      await this.prune(principal);
    }
    // Rows share an SSH host, which outlives them.
    if (batch && machine.remote && !machine.remote.isContained) {
      batch.row.resource({}, () => ({ [Symbol.asyncDispose]: () => machine.remote!.removeFile(path) }));
    }
    return path;
  }

  /** Puts back the principal's files that a call names, if they have gone. If that fails, the call will say so. */
  async restore(principal: Principal, call: string, signal: AbortSignal): Promise<void> {
    const { remote } = principal.machine;

    for (const name of new Set(call.match(MENTIONED)?.slice(0, MAX_MENTIONS))) {
      try {
        const [copy, path] = [join(this.#copies, name), this.#pathOf(principal, name)];
        if (!isSavedOutput(path, principal)) continue;

        await Deno.utime(copy, new Date(), new Date());
        const isThere = await (remote?.exists(path, signal) ?? Deno.lstat(path).catch(() => false));
        if (!isThere) await this.#place(principal, name, await Deno.readFile(copy), signal);
      } catch {
        continue;
      }
    }
  }

  /** Removes the copies and the principal's files that are too old, and then the oldest of too many. It never rejects. */
  async prune({ owner, machine }: Principal): Promise<void> {
    if (Date.now() - (this.#prunedAt.get(owner) ?? -Infinity) < PRUNE_INTERVAL_MS) return;
    if (!await prune(this.#copies, IN_HOME)) return;

    this.#prunedAt.set(owner, Date.now());
    const folder = machine.isolation ? undefined : machine.temporaryFolder;
    if (folder) await prune(folder, IN_TEMPORARY);
  }

  async #place(principal: Principal, name: string, bytes: Uint8Array, signal: AbortSignal): Promise<string> {
    const { remote, isolation } = principal.machine;
    const path = this.#pathOf(principal, name);

    if (remote) {
      await remote.writeFile(path, bytes, signal);
      await remote.removeOldFiles(dirname(path), `${SAVED_OUTPUT_PREFIX}*`, IN_TEMPORARY.days, signal);
      return path;
    }

    await replaceFile(path, bytes);
    if (isolation && !principal.batch) await prune(dirname(path), { ...IN_TEMPORARY, days: IN_HOME.days });
    return path;
  }

  #pathOf({ machine }: Principal, name: string): string {
    const root = temporaryFolderOf(machine);
    if (root === undefined) throw new Error("This machine has no folder for temporary files.");
    return join(root, name);
  }
}

/**
 * A parallel call may be reading the same output, and never sees a part of it. Unlike `writeAtomically`, this takes no
 * owner from the old file, which anyone may have put there. The draft is named so that `prune` removes it after a crash.
 */
async function replaceFile(path: string, bytes: Uint8Array): Promise<void> {
  const draft = join(dirname(path), `${SAVED_OUTPUT_PREFIX}${crypto.randomUUID().replaceAll("-", "")}.txt`);

  try {
    await Deno.writeFile(draft, bytes, { createNew: true, mode: 0o600 });
    await Deno.rename(draft, path);
  } catch (error) {
    await Deno.remove(draft).catch(() => {});
    throw error;
  }
}

/** Returns false if the folder cannot be read. */
async function prune(folder: string, limits: { days: number; bytes: number }): Promise<boolean> {
  const entries = await Array.fromAsync(Deno.readDir(folder)).catch(() => undefined);
  const paths = entries?.filter(({ name }) => isSavedOutputName(name)).map(({ name }) => join(folder, name));

  const files = await Promise.all((paths ?? []).map(async (path) => {
    const info = await Deno.lstat(path).catch(() => undefined);
    return info?.isFile && info.uid === Deno.uid() ? [{ path, size: info.size, usedAt: Number(info.mtime) }] : [];
  }));

  let bytes = 0;
  for (const { path, size, usedAt } of files.flat().sort((a, b) => b.usedAt - a.usedAt)) {
    bytes += size;
    if (bytes > limits.bytes || Date.now() - usedAt > limits.days * DAY_MS) await Deno.remove(path).catch(() => {});
  }
  return entries !== undefined;
}
