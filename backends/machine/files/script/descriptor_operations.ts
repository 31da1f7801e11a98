/** The operations on an open file. They need no policy check, because the `open` had one. */

import { differingRuns, gatherRuns } from "../../../../runtime/sandbox/byte_runs.ts";
import type { FileOperation } from "../../../../runtime/sandbox/file_protocol.ts";
import { identityOf, type Posix, PosixError, writeAll } from "../posix/posix.ts";
import type { Operations } from "./context.ts";
import { canLock, type Descriptor } from "./descriptors.ts";
import type { PATH_OPERATIONS } from "./path_operations.ts";

/** SQLite locks the bytes of a database from here on. */
const SQLITE_LOCK_BYTE = 0x40000000;

export const DESCRIPTOR_OPERATIONS: Operations<Exclude<FileOperation, keyof typeof PATH_OPERATIONS>> = {
  fstat: async ({ posix, descriptors }, handle) => await posix.fstat(descriptors.get(handle).fd),
  sync: async ({ posix, descriptors }, handle, isDataOnly) =>
    await posix.sync(descriptors.get(handle).fd, isDataOnly ? "data" : "all"),

  async close({ posix, descriptors }, handle) {
    const descriptor = descriptors.open.get(handle);
    if (descriptor?.fd === undefined) return;

    // Closing any descriptor of a file releases all of a process's range locks on it.
    const { holder = descriptor } = descriptors.rangeLocks.get(descriptor.identity) ?? {};
    const { fd } = descriptor;
    descriptor.fd = undefined;

    if (holder !== descriptor) await posix.lockRange(holder.fd!, ["none", 0, 0]);
    await posix.close(fd);
  },

  async read(context, handle, position, length) {
    context.output = await context.posix.read(context.descriptors.get(handle).fd, position, length);
  },

  async write({ posix, descriptors, input, beforeChange }, handle, position) {
    const { fd, flags } = descriptors.get(handle);

    beforeChange(flags.append ? "unrepeatable" : "repeatable");
    const count = await posix.write(fd, position, input);
    return [count, flags.append ? (await posix.fstat(fd)).size : position + count];
  },

  async truncate({ posix, descriptors, beforeChange }, handle, size) {
    beforeChange("repeatable");
    await posix.truncate(descriptors.get(handle).fd, size);
  },

  async fchmod({ posix, descriptors, access, beforeChange }, handle, mode) {
    const { fd, flags, path } = descriptors.get(handle);

    // The system lets a file's owner do this through any descriptor.
    if (!flags.write) await access.require({ action: "write", path });
    beforeChange("repeatable");
    await posix.fchmod(fd, mode);
  },

  async storeMapping({ posix, descriptors, input, beforeChange }, handle, runs) {
    await using writer = await writerOf(posix, descriptors.get(handle));
    const { fd } = writer;

    beforeChange("repeatable");
    let at = 0;
    for (const [position, length] of runs) await writeAll(posix, fd, position, input.subarray(at, at += length));
  },

  async loadMapping(context, handle, position) {
    const { posix, descriptors, input } = context;
    const bytes = await posix.read(descriptors.get(handle).fd, position, input.length);
    const runs = differingRuns(bytes, input, position);

    context.output = gatherRuns(bytes, position, runs);
    return runs;
  },

  lockFile: async ({ posix, descriptors }, handle, type) => await posix.lockFile(descriptors.get(handle).fd, type),

  async lockRange({ posix, descriptors, access }, handle, lock) {
    const descriptor = descriptors.get(handle);
    if (!canLock(descriptor, lock[0])) throw new PosixError("EBADF");
    if (lock[1] === SQLITE_LOCK_BYTE) {
      access.allowBesideDatabase(descriptor.path, descriptor.flags.write ? "edit" : "read");
    }

    const holder = descriptors.holderFor(descriptor, lock);
    const held = descriptors.rangeLocks.get(descriptor.identity);

    if (held && held.holder !== holder) {
      const mayMove = held.locks.every(([type]) => type === "shared") && canLock(holder, "shared");
      if (!mayMove) throw new PosixError("ENOLCK", "Take both kinds of lock through one descriptor, opened with r+.");

      for (const old of held.locks) await posix.lockRange(holder.fd!, old);
      await posix.lockRange(held.holder.fd!, ["none", 0, 0]);
      held.holder = holder;
    }
    await posix.lockRange(holder.fd!, lock);
  },

  async findLock({ posix, descriptors }, handle, lock) {
    const descriptor = descriptors.get(handle);
    return await posix.findLock(descriptors.rangeLocks.get(descriptor.identity)?.holder.fd ?? descriptor.fd, lock);
  },
};

/** A descriptor that appends cannot write at a position, though a mapping of it can. So the file is opened once more. */
async function writerOf(
  posix: Posix,
  { fd, flags, path, identity }: Descriptor & { fd: number },
): Promise<AsyncDisposable & { fd: number }> {
  if (!flags.write) throw new PosixError("EACCES");
  if (!flags.append) return { fd, async [Symbol.asyncDispose]() {} };
  if (identityOf(await posix.lstat(path)) !== identity) throw new PosixError("ESTALE");

  const second = await posix.open(path, { write: true }, 0);
  return { fd: second, [Symbol.asyncDispose]: async () => await posix.close(second) };
}
