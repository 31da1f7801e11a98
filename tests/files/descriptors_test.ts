import assert from "node:assert/strict";
import { join } from "node:path";
import { testRuntime } from "../support/runtime.ts";
import { simpleTool } from "../support/tools.ts";
import { bytesBelow, HAS_PYTHON, otherProgram, stoppedAt, treeOf } from "./support.ts";

const LOOP = 'print("looping")\nwhile True: pass';

Deno.test("a script's files", async ({ step }) => {
  await using t = await testRuntime({
    files: { "real/deep/a": "", "real/x": "right", "x": "wrong", "map": "0123456789" },
  });
  const text = (name) => Deno.readTextFile(join(t.workspace, name));
  const resultOf = async (code, options) => {
    const { result, error } = await t.python(code, options);
    assert.equal(error, null);
    return result;
  };

  await step("hold what was flushed, renamed while open or stored in a mapping, when it is stopped", async () => {
    const run = await t.python(
      `import mmap, os
draft = open("draft", "w")
draft.write("new content")
draft.flush()
os.fsync(draft)
os.replace("draft", "target")
log = open("log", "w")
for n in range(100): print(n, file=log, flush=True)
mapped = open("map", "r+b")
view = mmap.mmap(mapped.fileno(), 0)
view[:2] = b"ab"
${LOOP}`,
      stoppedAt("looping"),
    );

    assert.equal(run.status, "interrupted");
    assert.deepEqual([await text("target"), (await text("log")).split("\n").length, await text("map")], [
      "new content",
      101,
      "ab23456789",
    ]);
  });

  await step("get the stores of a script that only computes afterwards", async () => {
    const code =
      'import mmap\nfile = open("map", "r+b")\nview = memoryview(mmap.mmap(file.fileno(), 0))\nview[9] = 33\nwhile True: pass';

    assert.equal((await t.python(code, { timeout: 1 })).status, "timeout");
    assert.equal(await text("map"), "ab2345678!");
  });

  await step("are shared with commands through a mapping, both ways", async () => {
    const code = `import mmap
with open("map", "r+b") as file: view = mmap.mmap(file.fileno(), 0)
view[2:4] = b"cd"
seen = tools.terminal(cmd="cat map; printf X | dd of=map conv=notrunc")["stdout"]
view.flush(0, 4)
[seen, view[:5].decode()]`;
    assert.deepEqual(await resultOf(code), ["abcd45678!", "Xbcd4"]);
  });

  await step("stay open when a command moves them, and when they are removed", async () => {
    const code = `import os
log, gone = open("first", "w"), open("gone", "w+")
log.write("1")
os.unlink("gone")
tools.terminal(cmd="mv first second")
log.write("2"), gone.write("still here"), gone.seek(0)
gone.read()`;
    assert.deepEqual([await resultOf(code), await text("second")], ["still here", "12"]);
  });

  await step("follow a link before the .. after it", async () => {
    assert.equal(await resultOf('import os\nos.symlink("real/deep", "link")\nopen("link/../x").read()'), "right");
  });

  await step("may have names that are not UTF-8", async () => {
    const code = String.raw`import os
os.mkdir(b"caf\xc3\xa9\xff")
for name in (b"\xfe", b"\xfd"): open(b"caf\xc3\xa9\xff/" + name, "wb").write(name)
os.chdir("café\udcff")
seen = [sorted(open(name, "rb").read().hex() for name in os.listdir()), ascii(os.getcwd()[-5:])]
seen + [tools.terminal(cmd="cat caf*/* | od -An -tx1")["stdout"].split()]`;
    const run = await t.python(code);

    assert.deepEqual(run.result, [["fd", "fe"], String.raw`'caf\xe9\udcff'`, ["fd", "fe"]]);
    assert.equal((await t.runtime.runs.undo(run.run_id)).restored.length, 2);
    assert.deepEqual(Array.from(Deno.readDirSync(t.workspace)).filter(({ name }) => name.startsWith("caf")), []);
  });

  await step("have links, inodes, times and a disk", async () => {
    const code = `import os, shutil
os.link("x", "same")
os.utime("x", ns=(1, 1_234_567_890_123_456_789))
os.mkdir("bin"), open("bin/run", "w").close(), os.chmod("bin/run", 0o755)
facts = [os.path.samefile("x", "same"), os.stat("same").st_nlink, str(os.stat("same").st_mtime_ns)]
facts += [all(entry.inode() == os.lstat(entry).st_ino for entry in os.scandir()), shutil.disk_usage(".").total]
os.chdir("bin")
facts + [shutil.which("./run")]`;
    const { blocks, bsize } = (await import("node:fs")).statfsSync(t.workspace);

    assert.deepEqual(await resultOf(code), [true, 2, "1234567890123456789", true, blocks * bsize, "./run"]);
  });

  await step("are opened by functions that do not bind as methods", async () => {
    const code = `import fcntl, io, os, time
class A: open, sleep, flock, system, link = io.open, time.sleep, fcntl.flock, os.system, os.link
a = A()
file = a.open("x")
[file.read(), a.sleep(0), a.flock(file, fcntl.LOCK_SH), a.system("true"), a.link("x", "third"), open.__name__]`;
    assert.deepEqual(await resultOf(code), ["wrong", null, null, 0, null, "open"]);
  });

  await step("stay open from one run of a session to the next, and each run has its own changes", async () => {
    await resultOf('kept = open("kept", "w")\nkept.write("one ")', { session: "s" });
    const second = await t.python('kept.write("two")', { session: "s" });

    assert.deepEqual([await text("kept"), second.files_changed], ["one two", [{ path: "kept", change: "modified" }]]);
    await t.runtime.runs.undo(second.run_id);
    assert.equal(await text("kept"), "one ");
  });

  await step("are refused if they are pipes, and are limited in number", async () => {
    await t.call("terminal", { cmd: "mkfifo pipe" });

    assert.match((await t.python('open("pipe")')).error, /OSError.*No such device or address/);
    assert.match(
      (await t.python('[open("x") for _ in range(5000)]')).error,
      /OSError: \[Errno 24\] Too many open files/,
    );
  });
});

Deno.test("locks", { ignore: !HAS_PYTHON }, async ({ step }) => {
  let whileCalled;
  await using t = await testRuntime({ files: { counter: "0" }, tools: [simpleTool("meanwhile", () => whileCalled())] });
  await using other = otherProgram(t.workspace);
  await other.run('file = open("counter", "r+")');

  for (const lock of ["flock", "lockf"]) {
    const tryLock = () => other.run(`fcntl.${lock}(file, fcntl.LOCK_EX | fcntl.LOCK_NB)`);
    const unlock = () => other.run(`fcntl.${lock}(file, fcntl.LOCK_UN)`);

    await step(`${lock} makes runs take turns`, async () => {
      await Deno.writeTextFile(join(t.workspace, "counter"), "0");
      const code = `import fcntl, time
for _ in range(25):
    with open("counter", "r+") as file:
        fcntl.${lock}(file, fcntl.LOCK_EX)
        count = int(file.read())
        time.sleep(0.001)
        file.seek(0)
        file.write(str(count + 1))`;

      await Promise.all([1, 2, 3, 4].map(() => t.python(code)));
      assert.equal(await Deno.readTextFile(join(t.workspace, "counter")), "100");
    });

    await step(`${lock} excludes a native program until the run is stopped, and is excluded by it`, async () => {
      const take = (flags) => `import fcntl\nfile = open("counter", "r+")\nfcntl.${lock}(file, ${flags})\n`;
      whileCalled = tryLock;

      const run = await t.python(`${take("fcntl.LOCK_EX")}print(tools.meanwhile())\n${LOOP}`, stoppedAt("looping"));
      assert.match(run.output, /^BlockingIOError/);
      assert.equal(await tryLock(), null);

      assert.match((await t.python(take("fcntl.LOCK_SH | fcntl.LOCK_NB"))).error, /BlockingIOError/);
      assert.equal((await t.python(take("fcntl.LOCK_EX"), { timeout: 0.3 })).status, "timeout");
      await unlock();
    });
  }

  await step("a thread that waits for a lock lets the one that has it go on", async () => {
    whileCalled = () => null;
    const run = await t.python(`import fcntl
from concurrent.futures import ThreadPoolExecutor
def work(n):
    with open("order", "a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.write("(")
        tools.meanwhile()
        file.write(")")
list(ThreadPoolExecutor(4).map(work, range(4)))
open("order").read()`);
    assert.equal(run.result, "()()()()");
  });

  await step("those of a session last until it is reset", async () => {
    await t.python('import fcntl\nfile = open("counter")\nfcntl.flock(file, fcntl.LOCK_EX)', { session: "s" });
    assert.match(await other.run("fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)"), /^BlockingIOError/);

    await t.python("1", { session: "s", reset: true });
    assert.equal(await other.run("fcntl.flock(file, fcntl.LOCK_EX)"), null);
  });
});

Deno.test("the journal does not grow with the data that a run moves", async () => {
  await using t = await testRuntime({ config: { sandbox: { memory_mb: 40 } } });
  const run = await t.python(`import random, zlib
block = random.randbytes(1 << 20)
with open("large", "wb") as file:
    for _ in range(60): file.write(block)
with open("large", "rb") as file:
    sums = {zlib.crc32(part) for part in iter(lambda: file.read(1 << 20), b"")}
sums == {zlib.crc32(block)}`);

  assert.deepEqual([run.result, Object.keys(treeOf(t.workspace))], [true, ["large"]]);
  assert.ok(bytesBelow(t.home) < 5_000_000, String(bytesBelow(t.home)));
  assert.equal((await t.runtime.runs.replay(run.run_id)).result, true);
});
