import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { lstatSync, statfsSync } from "node:fs";
import { join } from "node:path";
import { PosixError } from "../../../../backends/machine/files/posix/posix.ts";
import { FileType, MAX_TRANSFER_BYTES } from "../../../../runtime/sandbox/file_protocol.ts";

const OTHER_PROCESS = join(import.meta.dirname, "other_process.py");

/**
 * What every `Posix` must do. It runs on Linux, and expects its errors. `open()` gives a disposable with:
 * - `posix`, and `root`: the real path of an empty folder on its machine;
 * - `localRoot`, if this process sees that folder under another path.
 *
 * Options:
 * - `lacks`: any of "lockFile" and "lockRange", which must then fail with ENOLCK; "renameOntoFolderLink", which
 *   must fail with ENOTSUP; and "nanoseconds", if `utime` may round down to seconds;
 * - `only`: a pattern for the behaviours to check, where all of them would take too long.
 *
 * Permissions are checked only if the user is not root.
 */
export function testPosix(name, open, { ignore = false, lacks = [], only = /./ } = {}) {
  Deno.test({ name: `${name} keeps the POSIX contract`, ignore }, async ({ step }) => {
    await using fixture = await open();
    const { posix, root, localRoot = root } = fixture;
    const mask = await posix.umask();

    for (const [index, [behaviour, check]] of Object.entries(BEHAVIOURS).entries()) {
      if (!only.test(behaviour)) continue;

      await step(behaviour, async () => {
        await posix.mkdir(`${root}/${index}`, 0o755);
        await using cleanUp = new AsyncDisposableStack();
        await check({ ...toolsFor(posix, `${root}/${index}`, `${localRoot}/${index}`, cleanUp), mask, lacks });
      });
    }
  });
}

const [READ, WRITE, BOTH] = [{ read: true }, { write: true }, { read: true, write: true }];
const CREATE = { ...BOTH, create: true };
const FIFO = 0o010000;

const bytesOf = (text) => new TextEncoder().encode(text);

function toolsFor(posix, folder, localFolder, cleanUp) {
  const at = (name) => `${folder}/${name}`;
  const local = (name) => `${localFolder}/${name}`;
  const opened = new Set();
  cleanUp.defer(() => Promise.all([...opened].map((fd) => posix.close(fd))));

  async function open(name, flags, mode = 0o666) {
    const fd = await posix.open(at(name), flags, mode);
    opened.add(fd);
    return fd;
  }

  async function close(fd) {
    opened.delete(fd);
    await posix.close(fd);
  }

  /** `file` holds "text", `full` holds `inner`, and the rest are what their names say. */
  async function layOut() {
    const { uid, gid } = lstatSync(localFolder);
    for (const name of ["empty", "full"]) Deno.mkdirSync(local(name));
    for (const name of ["file", "full/inner"]) Deno.writeTextFileSync(local(name), "text");
    await new Deno.Command("mkfifo", { args: [local("pipe")] }).output();
    for (const name of ["empty", "full", "file", "full/inner", "pipe"]) Deno.chownSync(local(name), uid, gid);

    const links = { to_file: "file", to_folder: "full", dangling: "missing", loop: "loop" };
    await Promise.all(Object.entries(links).map(([name, target]) => posix.symlink(target, at(name))));
  }

  /** Gives a function that has another process run one line of `other_process.py` on the file. */
  function otherProcess(name) {
    const args = ["-I", "-S", OTHER_PROCESS, local(name)];
    const child = new Deno.Command("python3", { args, stdin: "piped", stdout: "piped" }).spawn();
    const input = child.stdin.getWriter();
    const output = child.stdout.pipeThrough(new TextDecoderStream()).getReader();
    cleanUp.defer(() => Promise.all([input.close(), output.cancel(), child.status]));

    return async (line) => {
      await input.write(bytesOf(`${line}\n`));
      return (await output.read()).value.trim();
    };
  }

  return {
    posix,
    folder,
    at,
    local,
    open,
    close,
    layOut,
    otherProcess,
    isRoot: lstatSync(localFolder).uid === 0,
    write: (fd, position, text) => posix.write(fd, position, bytesOf(text)),
    read: async (fd, position = 0, length = 100) => new TextDecoder().decode(await posix.read(fd, position, length)),
    content: (name) => Deno.readTextFileSync(local(name)),
    modeOf: (name) => lstatSync(local(name)).mode & 0o7777,
    names: async (path = folder) => (await posix.list(path)).map(([name]) => name).sort(),
  };
}

/** The name of the error that a call fails with, or "ok". */
export async function outcome(call) {
  try {
    await call();
    return "ok";
  } catch (error) {
    if (error instanceof PosixError) return error.code;
    throw error;
  }
}

/** Makes the call with each key in turn, and expects that key's value as its outcome. */
async function assertOutcomes(call, expected) {
  const actual = {};
  for (const key of Object.keys(expected)) actual[key] = await outcome(() => call(key));
  assert.deepEqual(actual, expected);
}

async function assertFails(code, call) {
  assert.equal(await outcome(call), code);
}

async function assertNoLocks(call) {
  await assert.rejects(async () => await call(), { code: "ENOLCK", reason: /install python3 on the backend/ });
}

/** Checks all but the time of birth. Deno's own times are too coarse to compare with. */
function assertStat({ birthtime, ...actual }, path) {
  const { stdout } = new Deno.Command("stat", { args: ["-c", "%i %.9X %.9Y %.9Z", path] }).outputSync();
  const [ino, atime, mtime, ctime] = new TextDecoder().decode(stdout).trim().replaceAll(".", "").split(" ");
  const { mode, size, dev, nlink, uid, gid, blocks } = lstatSync(path);

  assert.deepEqual(actual, { mode, size, dev, ino, nlink, uid, gid, blocks, atime, mtime, ctime });
  assert.match(birthtime, /^\d+$/);
}

const BAD_PATHS = { "missing/x": "ENOENT", "file/x": "ENOTDIR", "loop/x": "ELOOP", ["n".repeat(256)]: "ENAMETOOLONG" };

const ODD_NAMES = [
  ...["a b", "-rf", "$(touch hit)", "it's", 'a"b', "a\nb", "end\n", "*", "a\\n", "\\x41", "%s", "|", ".hidden", "雪 é"],
  ...["\ufeffmark", "\u{1f480}", "\udcff", "é\udce9\u{1f480}", "\udced\udca0\udc80", "Permission denied", "\x01\x7f"],
];

const BEHAVIOURS = {
  async "realPath follows each link before the .. after it"({ posix, at, folder, layOut }) {
    await layOut();
    await posix.mkdir(at("full/deep"), 0o755);
    await posix.symlink(at("full/deep"), at("absolute"));

    const expected = {
      "./full//inner": at("full/inner"),
      "to_folder/inner": at("full/inner"),
      "to_folder/": at("full"),
      "absolute/../inner": at("full/inner"),
      "dangling": at("missing"),
      "missing/more/../../to_file": at("file"),
      "file/x": at("file/x"),
      "full/..": folder,
    };
    for (const [name, path] of Object.entries(expected)) assert.equal(await posix.realPath(at(name)), path);
    assert.equal(await posix.realPath("/../.."), "/");
    await assertFails("ELOOP", () => posix.realPath(at("loop")));
  },

  async "stat, lstat and fstat agree with the system"({ posix, at, local, open, layOut }) {
    await layOut();

    for (const name of ["file", "full", "pipe", "dangling"]) assertStat(await posix.lstat(at(name)), local(name));
    assertStat(await posix.stat(at("to_file")), local("file"));
    for (const name of ["file", "full"]) assertStat(await posix.fstat(await open(name, READ)), local(name));

    await assertOutcomes((name) => posix.stat(at(name)), { ...BAD_PATHS, dangling: "ENOENT", loop: "ELOOP" });
    await assertOutcomes((name) => posix.lstat(at(name)), { ...BAD_PATHS, loop: "ok" });
  },

  async "statfs agrees with the system"({ posix, at, local, layOut }) {
    await layOut();
    const { freeBlocks, availableBlocks, freeFiles, ...sizes } = await posix.statfs(at("file"));
    const real = statfsSync(local("file"));

    assert.deepEqual(sizes, { blockSize: real.bsize, blocks: real.blocks, files: real.files });
    assert.ok(0 < availableBlocks && availableBlocks <= freeBlocks && freeBlocks < real.blocks);
    assert.ok(freeFiles <= real.files);
    await assertOutcomes((name) => posix.statfs(at(name)), BAD_PATHS);
  },

  async "list gives each entry's type and inode"({ posix, at, local, folder, layOut, names }) {
    await layOut();
    const { file, folder: dir, link } = FileType;
    const types = {
      dangling: link,
      empty: dir,
      file,
      full: dir,
      loop: link,
      pipe: FIFO,
      to_file: link,
      to_folder: link,
    };

    const entryOf = ([name, type]) => [name, type, String(lstatSync(local(name), { bigint: true }).ino)];
    assert.deepEqual((await posix.list(folder)).sort(), Object.entries(types).map(entryOf));
    assert.deepEqual(await posix.list(at("empty")), []);
    await assertOutcomes((name) => posix.list(at(name)), { ...BAD_PATHS, file: "ENOTDIR", pipe: "ENOTDIR" });

    const many = Array.from({ length: 401 }, (_, n) => `${n}`).sort();
    for (const name of many) Deno.linkSync(local("file"), local(`empty/${name}`));
    assert.deepEqual(await names(at("empty")), many);
  },

  async "any bytes can be a name"({ posix, at, names }) {
    await Promise.all(ODD_NAMES.map((name) => posix.mkdir(at(name), 0o755)));
    assert.deepEqual(await names(), ODD_NAMES.toSorted());

    await Promise.all(ODD_NAMES.map(async (name) => {
      await posix.close(await posix.open(at(`${name}/${name}`), CREATE, 0o666));
      await posix.symlink(name, at(`${name}/link`));
      assert.equal(await posix.readlink(at(`${name}/link`)), name);
      assert.equal(await posix.realPath(at(`${name}/link`)), at(`${name}/${name}`));
      await assertFails("ENOTDIR", () => posix.rmdir(at(`${name}/${name}`)));
    }));
    await assertFails("EINVAL", () => posix.lstat(at("a b\0c")));
  },

  async "mkdir applies the mask, and rmdir and unlink remove only their own kind"(t) {
    const { posix, at, mask } = t;
    await t.layOut();

    for (const mode of [0o777, 0o700, 0o1777]) {
      await posix.mkdir(at(`full/${mode}`), mode);
      assert.equal(t.modeOf(`full/${mode}`), mode & ~mask);
    }
    const taken = { file: "EEXIST", empty: "EEXIST", dangling: "EEXIST" };
    await assertOutcomes((name) => posix.mkdir(at(name), 0o777), { ...BAD_PATHS, ...taken });

    const notFolders = { file: "ENOTDIR", to_folder: "ENOTDIR" };
    await assertOutcomes((name) => posix.rmdir(at(name)), {
      ...BAD_PATHS,
      ...notFolders,
      full: "ENOTEMPTY",
      empty: "ok",
    });
    const removed = { to_folder: "ok", dangling: "ok", pipe: "ok", file: "ok" };
    await assertOutcomes((name) => posix.unlink(at(name)), { ...BAD_PATHS, full: "EISDIR", ...removed });
    assert.deepEqual(await t.names(), ["full", "loop", "to_file"]);
  },

  async "rename replaces what it may, and never copies"({ posix, at, layOut, names, content }) {
    await layOut();
    await posix.link(at("file"), at("twin"));
    const { ino } = await posix.lstat(at("file"));

    await assertOutcomes((pair) => posix.rename(...pair.split(" ").map(at)), {
      "missing new": "ENOENT",
      "file missing/x": "ENOENT",
      "twin file/x": "ENOTDIR",
      "file empty": "EISDIR",
      "to_folder empty": "EISDIR",
      "empty file": "ENOTDIR",
      "empty full": "ENOTEMPTY",
      "full full/x": "EINVAL",
      "file file": "ok",
      "file twin": "ok",
      "dangling moved": "ok",
      "full empty": "ok",
      "twin empty/inner": "ok",
      "file to_file": "ok",
    });
    assert.deepEqual(await names(), ["empty", "loop", "moved", "pipe", "to_file", "to_folder"]);
    for (const name of ["empty/inner", "to_file"]) assert.equal((await posix.lstat(at(name))).ino, ino);

    await assertFails("EXDEV", () => posix.rename(at("to_file"), `/dev/shm/${crypto.randomUUID()}`));
    assert.equal(content("to_file"), "text");
  },

  async "rename onto a link to a folder never moves into that folder"({ posix, at, layOut, names, lacks }) {
    await layOut();
    const isRefused = lacks.includes("renameOntoFolderLink");

    assert.equal(await outcome(() => posix.rename(at("file"), at("to_folder"))), isRefused ? "ENOTSUP" : "ok");
    assert.equal((await posix.lstat(at("to_folder"))).mode & FileType.mask, isRefused ? FileType.link : FileType.file);
    assert.deepEqual(await names(at("full")), ["inner"]);
  },

  async "link and symlink replace nothing, and follow nothing"({ posix, at, layOut }) {
    await layOut();
    const taken = { ...BAD_PATHS, file: "EEXIST", empty: "EEXIST", dangling: "EEXIST", to_folder: "EEXIST" };

    await assertOutcomes((name) => posix.link(at("file"), at(name)), { ...taken, twin: "ok" });
    assert.equal((await posix.lstat(at("twin"))).nlink, 2);
    await assertOutcomes((name) => posix.link(at(name), at("new")), {
      missing: "ENOENT",
      full: "EPERM",
      to_file: "ok",
    });
    assert.equal(await posix.readlink(at("new")), "file");

    await assertOutcomes((name) => posix.symlink("../a//b/", at(name)), { ...taken, made: "ok" });
    assert.equal(await posix.readlink(at("made")), "../a//b/");
    await assertFails("ENOENT", () => posix.symlink("", at("nothing")));
    await assertOutcomes((name) => posix.readlink(at(name)), { ...BAD_PATHS, file: "EINVAL", full: "EINVAL" });
  },

  async "chmod, fchmod and chown change what they name"({ posix, at, open, layOut, modeOf, isRoot }) {
    await layOut();

    for (const [name, mode] of [["file", 0o4751], ["file", 0o600], ["empty", 0o2775], ["empty", 0o755]]) {
      await posix.chmod(at(name), mode);
      assert.equal(modeOf(name), mode);
    }
    await posix.fchmod(await open("file", READ), 0o640);
    await assertOutcomes((name) => posix.chmod(at(name), 0o777), { ...BAD_PATHS, to_file: "ENOTSUP" });
    assert.equal(modeOf("file"), 0o640);

    const ownerOf = async (name) => (({ uid, gid }) => [uid, gid])(await posix.lstat(at(name)));
    const owner = await ownerOf("file");
    await assertOutcomes((name) => posix.chown(at(name), -1, -1), { ...BAD_PATHS, dangling: "ok" });
    await posix.chown(at("file"), ...owner);
    if (!isRoot) return await assertFails("EPERM", () => posix.chown(at("file"), 0, -1));

    await posix.chown(at("to_file"), 1234, -1);
    await posix.chown(at("to_file"), -1, 5678);
    assert.deepEqual([await ownerOf("to_file"), await ownerOf("file")], [[1234, 5678], owner]);
  },

  async "utime sets both times, of a link too"({ posix, at, layOut, lacks }) {
    await layOut();
    const timesOf = async (name) => (({ atime, mtime }) => [atime, mtime])(await posix.lstat(at(name)));
    const cases = [["file", "0", "-86400000000000"], ["to_file", "1000000000000000000", "4000000000000000000"]];
    if (!lacks.includes("nanoseconds")) cases.push(["full", "1700000000012345678", "-1500000001"], ["pipe", "1", "-1"]);

    for (const [name, ...times] of cases) await posix.utime(at(name), ...times);
    for (const [name, ...times] of cases) assert.deepEqual(await timesOf(name), times);

    await posix.utime(at("empty"), "1999999999", "1999999999");
    assert.match((await timesOf("empty")).join(), /^(1999999999|1000000000),\1$/);
    await assertOutcomes((name) => posix.utime(at(name), "0", "0"), { ...BAD_PATHS, missing: "ENOENT" });
  },

  async "access and the other calls respect permissions"({ posix, at, open, layOut, isRoot, content }) {
    await layOut();
    await assertOutcomes((name) => posix.access(at(name), 0), { ...BAD_PATHS, file: "ok" });
    await posix.chmod(at("file"), 0o400);

    const denied = isRoot ? "ok" : "EACCES";
    await assertOutcomes((mode) => posix.access(at("file"), Number(mode)), {
      4: "ok",
      2: denied,
      6: denied,
      1: "EACCES",
    });
    if (isRoot) return;

    for (const flags of [WRITE, CREATE, { ...WRITE, truncate: true }]) {
      await assertFails("EACCES", () => open("file", flags));
    }
    assert.equal(content("file"), "text");
    await posix.chmod(at("file"), 0o200);
    await assertFails("EACCES", () => open("file", READ));
    await open("file", WRITE);

    await posix.chmod(at("full"), 0o500);
    await assertFails("EACCES", () => open("full/new", CREATE));
    await assertFails("EACCES", () => posix.mkdir(at("full/new"), 0o777));
    await assertFails("EACCES", () => posix.unlink(at("full/inner")));
    await assertFails("EACCES", () => posix.rename(at("full/inner"), at("out")));

    await posix.chmod(at("full"), 0);
    await assertFails("EACCES", () => posix.list(at("full")));
    await assertFails("EACCES", () => posix.lstat(at("full/inner")));
    await posix.chmod(at("full"), 0o700);
  },

  async "open takes only files and folders, and follows no link"({ open, layOut, names, content }) {
    await layOut();
    const before = await names();
    const refused = { ...BAD_PATHS, to_file: "ELOOP", dangling: "ELOOP", pipe: "ENXIO" };

    await assertOutcomes((name) => open(name, READ), { ...refused, missing: "ENOENT", full: "ok" });
    await assertOutcomes((name) => open(name, WRITE), { ...refused, missing: "ENOENT", full: "EISDIR" });
    await assertOutcomes((name) => open(name, { ...CREATE, truncate: true }), { ...refused, full: "EISDIR" });

    const taken = { file: "EEXIST", full: "EEXIST", dangling: "EEXIST" };
    await assertOutcomes((name) => open(name, { ...CREATE, exclusive: true }), { ...BAD_PATHS, ...taken });
    const folders = { full: "ok", file: "ENOTDIR", to_folder: "ENOTDIR", missing: "ENOENT" };
    await assertOutcomes((name) => open(name, { ...READ, folder: true }), folders);

    assert.deepEqual([await names(), content("file")], [before, "text"]);
  },

  async "open creates with the masked mode, and truncates in place"({ posix, open, write, modeOf, content, mask }) {
    for (const mode of [0o666, 0o777, 0o600, 0o400, 0]) {
      await open(`${mode}`, { ...READ, create: true, exclusive: mode === 0o600 }, mode);
      assert.equal(modeOf(`${mode}`), mode & ~mask);
    }
    const first = await open("file", CREATE, 0o600);
    await write(first, 0, "text");

    await open("file", CREATE, 0o666);
    assert.deepEqual([content("file"), modeOf("file")], ["text", 0o600]);
    await open("file", { ...WRITE, truncate: true });
    assert.deepEqual([(await posix.fstat(first)).size, (await posix.fstat(first)).nlink], [0, 1]);
    assert.equal(await posix.umask(), mask);
  },

  async "reads and writes are positioned, and others see them at once"({ posix, open, local, read, write, content }) {
    const fd = await open("file", CREATE);
    Deno.linkSync(local("file"), local("twin"));

    assert.deepEqual([await write(fd, 0, "abcdef"), await write(fd, 2, "X"), await write(fd, 50, "")], [6, 1, 0]);
    await write(fd, 8, "é");
    assert.equal(content("twin"), "abXdef\0\0é");

    Deno.writeTextFileSync(local("twin"), "changed");
    const ranges = [[2, 3], [0, 100], [7, 1], [100, 1], [0, 0]];
    assert.deepEqual(await Promise.all(ranges.map((range) => read(fd, ...range))), ["ang", "changed", "", "", ""]);

    await posix.truncate(fd, 2);
    await posix.truncate(fd, 4);
    for (const what of ["data", "all"]) await posix.sync(fd, what);
    await posix.sync(await open(".", READ), "all");
    assert.equal(content("twin"), "ch\0\0");
  },

  async "the largest transfer carries any bytes, past 4 GiB too"({ posix, open }) {
    const [fd, position] = [await open("file", CREATE), 2 ** 32 + 1];
    const bytes = new Uint8Array(randomBytes(MAX_TRANSFER_BYTES));

    assert.equal(await posix.write(fd, position, bytes), bytes.length);
    assert.equal((await posix.fstat(fd)).size, position + bytes.length);
    assert.deepEqual(new Uint8Array(await posix.read(fd, position, bytes.length)), bytes);
    await posix.truncate(fd, 0);
  },

  async "appends go to the end, whoever moved it"({ posix, open, local, read, write, content }) {
    const flags = { ...CREATE, append: true };
    const [one, two] = [await open("log", flags), await open("log", flags)];

    await write(one, 0, "a");
    await write(two, 0, "b");
    Deno.writeTextFileSync(local("log"), "c", { append: true });
    await write(one, 100, "d");
    assert.equal(await read(two, 1), "bcd");

    await posix.truncate(one, 1);
    await write(two, 0, "e");
    assert.equal(content("log"), "ae");
  },

  async "a descriptor allows only what it was opened for"({ posix, open, close, layOut, read, write, content }) {
    await layOut();
    const [reader, writer, folder] = [await open("file", READ), await open("file", WRITE), await open("full", READ)];

    await assertFails("EBADF", () => write(reader, 0, "x"));
    await assertFails("EINVAL", () => posix.truncate(reader, 0));
    await assertFails("EBADF", () => read(writer));
    await assertFails("EISDIR", () => read(folder));
    await assertFails("EINVAL", () => posix.truncate(writer, -1));

    await close(writer);
    await assertFails("EBADF", () => write(writer, 0, "x"));
    await assertFails("EBADF", () => posix.close(writer));
    assert.equal(content("file"), "text");
  },

  async "a descriptor keeps its file when that is moved, replaced or removed"(t) {
    const fd = await t.open("file", CREATE);
    Deno.renameSync(t.local("file"), t.local("moved"));
    Deno.writeTextFileSync(t.local("file"), "other");
    await t.write(fd, 0, "one");
    assert.equal(t.content("moved"), "one");

    await t.posix.unlink(t.at("moved"));
    await t.write(fd, 3, " two three");
    await t.posix.truncate(fd, 7);
    assert.deepEqual([await t.read(fd), (await t.posix.fstat(fd)).nlink], ["one two", 0]);
    assert.deepEqual([await t.names(), t.content("file")], [["file"], "other"]);
  },

  async "a descriptor keeps its access whatever the mode is"({ posix, open, read, write, modeOf }) {
    const fd = await open("file", CREATE, 0o400);
    await write(fd, 0, "one two");
    assert.equal(modeOf("file"), 0o400);

    await posix.fchmod(fd, 0);
    await write(fd, 0, "ONE");
    await posix.truncate(fd, 5);
    await posix.sync(fd, "all");
    assert.deepEqual([await read(fd), modeOf("file")], ["ONE t", 0]);
  },

  async "lockFile excludes other descriptors and other processes"({ posix, open, close, otherProcess, lacks }) {
    const [one, two] = [await open("file", CREATE), await open("file", READ)];
    if (lacks.includes("lockFile")) return await assertNoLocks(() => posix.lockFile(one, "exclusive"));
    const other = otherProcess("file");

    await posix.lockFile(one, "exclusive");
    await assertFails("EAGAIN", () => posix.lockFile(two, "shared"));
    assert.equal(await other("file shared"), "EAGAIN");

    await posix.lockFile(one, "none");
    assert.equal(await other("file shared"), "ok");
    await assertOutcomes((type) => posix.lockFile(one, type), { exclusive: "EAGAIN", shared: "ok" });

    assert.equal(await other("file exclusive"), "EAGAIN");
    await close(one);
    assert.equal(await other("file exclusive"), "ok");
  },

  async "lockRange excludes other descriptors and other processes"({ posix, open, close, otherProcess, lacks }) {
    const [one, two] = [await open("file", CREATE), await open("file", BOTH)];
    if (lacks.includes("lockRange")) {
      await assertNoLocks(() => posix.lockRange(one, ["exclusive", 0, 0]));
      return await assertNoLocks(() => posix.findLock(one, ["exclusive", 0, 0]));
    }
    const other = otherProcess("file");

    await posix.lockRange(one, ["exclusive", 10, 5]);
    await assertFails("EAGAIN", () => posix.lockRange(two, ["shared", 14, 1]));
    assert.deepEqual(await posix.findLock(two, ["shared", 0, 0]), ["exclusive", 10, 5]);
    assert.equal(await posix.findLock(one, ["exclusive", 0, 0]), null);

    // With a lock that belongs to the process, this would release it.
    await close(await open("file", READ));
    assert.deepEqual([await other("range shared 14 1"), await other(`range shared ${2 ** 33} 0`)], ["EAGAIN", "ok"]);
    assert.deepEqual(await posix.findLock(one, ["exclusive", 0, 0]), ["shared", 2 ** 33, 0]);
    await assertOutcomes((type) => posix.lockRange(one, [type, 2 ** 40, 1]), { exclusive: "EAGAIN", shared: "ok" });

    await posix.lockRange(one, ["none", 14, 1]);
    assert.deepEqual([await other("range exclusive 14 1"), await other("range exclusive 13 1")], ["ok", "EAGAIN"]);
    await close(one);
    assert.equal(await other("range exclusive 0 0"), "ok");

    const reader = await open("file", READ);
    await assertFails("EBADF", () => posix.lockRange(reader, ["exclusive", 0, 1]));
    await assertFails("EINVAL", () => posix.lockRange(two, ["shared", -1, 1]));
  },
};
