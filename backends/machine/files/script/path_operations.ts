/** The operations that name a path. The policy checks each one. */

import { dirname, isAbsolute } from "node:path";
import { isWithin } from "../../../../runtime/lib/paths.ts";
import { type FileOperation, FileType } from "../../../../runtime/sandbox/file_protocol.ts";
import { ignoreErrno, isFolder, isLink, lstatIfPresent, pathsBelow, type Posix, PosixError } from "../posix/posix.ts";
import type { OperationContext, Operations } from "./context.ts";
import { ENDS_IN_DOTS, HAS_DOTS, type LastPart, type PathAuthorizer, reachOf, realOf } from "./path_authorizer.ts";

/** As many as the interpreter has descriptors for. */
const MAX_OPEN_FILES = 4096;

const lastPart = (follow: boolean): LastPart => follow ? "follow" : "link";

export const PATH_OPERATIONS = {
  stat: async ({ posix, access }, path, follow) => posix.lstat(await access.path("look", path, lastPart(follow))),
  statfs: async ({ posix, access }, path) => posix.statfs(await access.path("look", path, "follow")),
  readlink: async ({ posix, access }, path) => posix.readlink(await access.path("look", path, "link")),
  list: async ({ posix, access }, path) => posix.list(await access.path("list", path, "follow")),
  access: async ({ posix, access }, path, mode) => posix.access(await access.path("look", path, "follow"), mode),
  umask: async ({ posix, descriptors }) => descriptors.umask ?? await posix.umask(),

  async enter({ posix, access }, path) {
    const real = await access.path("look", path, "follow");
    await posix.stat(`${real}/.`);
    return real;
  },

  async mkdir(context, path, mode) {
    const { posix, access } = context;
    if (ENDS_IN_DOTS.test(path)) await access.path("look", path, "follow");
    const isKnown = !HAS_DOTS.test(path) && await access.isKnownFolder(realOf(await access.resolve(path, "link")));
    if (isKnown || ENDS_IN_DOTS.test(path)) throw new PosixError("EEXIST");

    const real = await change(context, "write", path.replace(/\/+$/, ""), "entry", "unrepeatable");
    await withUmask(context, mode, (masked) => posix.mkdir(real, masked), (_, exact) => posix.chmod(real, exact));
  },

  async rmdir(context, path) {
    const real = await change(context, "remove", path, "entry", "unrepeatable");
    if (ENDS_IN_DOTS.test(path)) throw new PosixError(/\.\.\/*$/.test(path) ? "ENOTEMPTY" : "EINVAL");

    await context.posix.rmdir(real);
    context.access.noteRemoved(real);
  },

  async unlink(context, path) {
    const real = await change(context, "remove", path, "entry", "unrepeatable");
    await context.posix.unlink(real);
    return real;
  },

  async chmod(context, path, mode, follow) {
    await context.posix.chmod(await change(context, "write", path, lastPart(follow), "repeatable"), mode);
  },

  async chown(context, path, uid, gid, follow) {
    await context.posix.chown(await change(context, "write", path, lastPart(follow), "repeatable"), uid, gid);
  },

  async utime(context, path, atime, mtime, follow) {
    const real = await change(context, "write", path, lastPart(follow), "repeatable");
    const old = await context.posix.lstat(real);
    const resolved = (time: string, kept: string) => ({ now: `${Date.now()}000000`, keep: kept })[time] ?? time;

    await context.posix.utime(real, resolved(atime, old.atime), resolved(mtime, old.mtime));
  },

  async rename({ posix, access, beforeChange }, path, to) {
    const [source, destination] = [await access.resolve(path, "entry"), await access.resolve(to, "entry")];
    const [from, real] = [realOf(source), realOf(destination)];

    await access.require({ action: "rename", ...destination, source });
    const targets = await targetsAfterMove(posix, from, real);
    if (targets.length > 0) await access.require({ action: "symlink", ...destination, targets });

    // The system looks up both folders before it checks how either path ends.
    if ([path, to].some((each) => each.endsWith("/") || ENDS_IN_DOTS.test(each))) {
      for (const each of [path, to]) await posix.stat(`${dirname(each)}/.`);
    }
    if (ENDS_IN_DOTS.test(path) || ENDS_IN_DOTS.test(to)) throw new PosixError("EBUSY");

    await access.checkSpelling(path, from);
    await access.checkSpelling(to.replace(/(?<=.)\/+$/, ""), real);
    if (to.endsWith("/") && !isFolder(await posix.lstat(from))) throw new PosixError("ENOTDIR");

    beforeChange("unrepeatable");
    await posix.rename(from, real);
    return [from, real];
  },

  async link({ posix, access, beforeChange }, existing, path, follow) {
    const [source, destination] = [
      await access.resolve(existing, lastPart(follow)),
      await access.resolve(path, "entry"),
    ];
    const [from, real] = [realOf(source), realOf(destination)];

    await access.require({ action: "link", ...destination, source });
    const targets = isLink(await posix.lstat(from)) ? await targetsAfterMove(posix, from, real) : [];
    if (targets.length > 0) await access.require({ action: "symlink", ...destination, targets });

    await access.checkSpelling(existing, from);
    await checkLinkName(posix, access, path, real);
    beforeChange("unrepeatable");
    await posix.link(from, real);
  },

  async symlink({ posix, access, beforeChange }, target, path) {
    const destination = await access.resolve(path, "entry");
    const real = realOf(destination);

    await access.require({ action: "symlink", ...destination, targets: [reachOf(real, target)] });
    await checkLinkName(posix, access, path, real);
    beforeChange("unrepeatable");
    await posix.symlink(target, real);
  },

  async permitRemoval({ posix, access, isOwn, hasRules }, path) {
    const tree = await access.resolve(path, "link");
    const real = realOf(tree);
    // If it is not a folder, the script's next operation fails with the right error.
    if (!isFolder(await ignoreErrno("any", () => posix.lstat(real)))) return;

    const contents = [];
    let isAllOwn = await isOwn(real);
    for await (const [below] of pathsBelow(posix, real)) {
      if (!isAllOwn && !hasRules) break;

      isAllOwn &&= await isOwn(below);
      if (hasRules) contents.push(below);
    }
    await access.require({ action: isAllOwn ? "remove_own" : "remove_tree", ...tree, ...hasRules && { contents } });
  },

  async open(context, handle, path, flags, mode, follow) {
    const { posix, access, descriptors } = context;
    if (descriptors.open.size >= MAX_OPEN_FILES || descriptors.open.has(handle)) throw new PosixError("EMFILE");
    if (flags.create && path.endsWith("/")) throw new PosixError("EISDIR");

    const changes = flags.write || flags.create || flags.truncate;
    const isExclusive = flags.create && flags.exclusive;
    const last = lastPart(follow && !isExclusive);
    const real = changes
      ? await change(context, flags.read ? "edit" : "write", path, last, isExclusive ? "unrepeatable" : "repeatable")
      : await access.path(flags.folder ? "list" : "open", path, last);

    const isNew = flags.create && descriptors.umask !== undefined && !await lstatIfPresent(posix, real);
    context.fd = await withUmask(
      context,
      mode,
      (masked) => posix.open(real, flags, masked),
      (fd, exact) => isNew ? posix.fchmod(fd, exact) : undefined,
    );
    return { path: real, stat: await posix.fstat(context.fd) };
  },
} satisfies Partial<Operations<FileOperation>>;

async function change(
  { access, beforeChange }: OperationContext,
  action: "write" | "edit" | "remove",
  path: string,
  last: LastPart,
  kind: Parameters<OperationContext["beforeChange"]>[0],
): Promise<string> {
  const real = await access.path(action, path, last);
  beforeChange(kind);
  return real;
}

async function checkLinkName(posix: Posix, access: PathAuthorizer, path: string, real: string): Promise<void> {
  if (path.endsWith("/")) {
    throw new PosixError(await ignoreErrno(["ENOENT"], () => posix.lstat(real)) ? "EEXIST" : "ENOENT");
  }
  await access.checkSpelling(path, real);
}

/** The machine's mask applies to whatever is created. If the script's own allows more, that is added afterwards. */
async function withUmask<Made>(
  { posix, descriptors: { umask } }: OperationContext,
  mode: number,
  create: (mode: number) => Made,
  widen: (made: Awaited<Made>, mode: number) => unknown,
): Promise<Awaited<Made>> {
  const exact = mode & ~(umask ?? 0);
  const made = await create(exact);

  if (umask !== undefined && exact & await posix.umask()) await widen(made, exact);
  return made;
}

/** A relative link leads elsewhere once it is moved. These are the new targets that lie outside what is moved. */
async function targetsAfterMove(posix: Posix, from: string, to: string): Promise<string[]> {
  const stat = await lstatIfPresent(posix, from);
  const links = isLink(stat) ? [from] : [];
  for await (const [path, type] of isFolder(stat) ? pathsBelow(posix, from) : []) {
    if (type === FileType.link) links.push(path);
  }

  const targets = new Set<string>();
  for (const link of links) {
    const target = await posix.readlink(link);
    const reach = reachOf(to + link.slice(from.length), target);
    if (!isAbsolute(target) && !isWithin(reach, to) && reach !== reachOf(link, target)) targets.add(reach);
  }
  return [...targets];
}
