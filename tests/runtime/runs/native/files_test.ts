import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { defineTool, z } from "../../../../mod.ts";
import { refill } from "../../../differential/refill.ts";
import { eventually } from "../../../support/processes.ts";
import { testRuntime } from "../../../support/runtime.ts";
import { suite } from "../../../support/suite.ts";

const PYTHON = Deno.env.get("TALARIA_TEST_PYTHON") ?? "/usr/bin/python3";
const IS_LINUX = Deno.build.os === "linux";

/** Without `ctypes`, the engine cannot hold system calls, as on macOS. */
const WRAPPER = `#!/bin/sh\n[ -e without ] && export PYTHONPATH="$PWD/without"\nexec ${PYTHON} -B "$@"\n`;
const WITHOUT_CTYPES = { "without/ctypes.py": "raise ImportError" };

const FILES = { "a": "one\n", "b": "two\n", "c": "three\n", "empty": "", "old/deep/d": "four\n", "python": WRAPPER };

let t, meanwhile;
const pause = defineTool({ name: "pause", description: "", effects: [], input: z.object({}), run: () => meanwhile() });

const test = suite(
  "the files of a native run",
  async () => t = await testRuntime({ tools: [pause], config: { code_execution: { native_python: "./python" } } }),
);

async function native(code, { files, ...more } = {}) {
  await refill(t.workspace, { ...FILES, ...files });
  await Deno.chmod(join(t.workspace, "python"), 0o755);

  const before = await contents();
  return { before, ...await t.python(code, { engine: "native", ...more }) };
}

async function contents(folder = t.workspace) {
  const entries = await Array.fromAsync(Deno.readDir(folder), async ({ name, isDirectory }) => {
    const path = join(folder, name);
    return [name, isDirectory ? await contents(path) : [(await Deno.lstat(path)).mode, await Deno.readTextFile(path)]];
  });
  return Object.fromEntries(entries);
}

const listed = ({ files_changed }) => files_changed.map(({ path, change }) => `${change} ${path}`);

const CHANGES = `
import os, shutil, sqlite3, tempfile
open("a", "w").write("ONE\\n")
open("empty", "a").write("x")
open("c", "r+").close()
with open("b.new", "w") as file: file.write("TWO\\n")
os.replace("b.new", "b")
os.rename("old", "new")
os.makedirs("made/below")
shutil.copy("c", "made/below/c")
os.symlink("a", "link")
os.chmod("python", 0o700)
with tempfile.TemporaryDirectory() as folder: open(folder + "/x", "w").close()
database = sqlite3.connect("data.db")
database.execute("create table t (n)")`;

for (const [how, files] of [["by its system calls", {}], ["by audit events", WITHOUT_CTYPES]]) {
  test(`are listed, shown and undone ${how}`, async () => {
    const run = await native(CHANGES, { files });
    assert.deepEqual([run.error, run.stderr], [null, ""]);
    assert.deepEqual(listed(run), [
      "modified a",
      "modified b",
      "created data.db",
      "modified empty",
      "created link",
      "created made/below/c",
      "created new/deep/d",
      "deleted old/deep/d",
      "modified python",
    ]);

    assert.match((await t.runtime.runs.diff(run.run_id)).diff, /\n-one\n\+ONE\n[^]*\n-two\n\+TWO\n/);
    assert.deepEqual((await t.runtime.runs.undo(run.run_id)).not_restored, []);
    assert.deepEqual(await contents(), run.before);
  });

  test(`are rolled back with those of its programs if it is atomic, ${how}`, async () => {
    const run = await native(`${CHANGES}\nos.system("echo x > c; mv new moved")\n1 / 0`, { files, atomic: true });
    assert.match(run.error, /ZeroDivisionError[^]*changes to files were undone\.$/);
    assert.deepEqual([listed(run), await contents()], [[], run.before]);
  });
}

if (IS_LINUX) {
  test("include what C code changes, but not what others change meanwhile", async () => {
    meanwhile = async () => {
      await Deno.writeTextFile(join(t.workspace, "by_user"), "");
      return await t.python("open('c', 'w').write('other')");
    };
    const run = await native(`
import ctypes
libc = ctypes.CDLL(None)
libc.write(libc.creat(b"a", 0o644), b"ONE\\n", 4), libc.unlink(b"b"), libc.creat(b"old/made", 0o644)
tools.pause()`);
    assert.deepEqual(listed(run), ["modified a", "deleted b", "created old/made"]);

    await t.runtime.runs.undo(run.run_id);
    const { by_user, c, ...others } = await contents();
    assert.deepEqual([by_user[1], c[1], { ...others, c: run.before.c }], ["", "other", run.before]);
  });

  test("can be written by C code that holds the GIL while a large reply is on its way", async () => {
    meanwhile = async () => {
      await eventually(() => existsSync(join(t.workspace, "ready")), "the GIL is held");
      setTimeout(() => Deno.writeTextFileSync(join(t.workspace, "replied"), ""), 200);
      return "x".repeat(2_000_000);
    };
    const code = `
import asyncio, ctypes
reply = asyncio.ensure_future(_call_tool_async("pause", {}))
await asyncio.sleep(0.01)
libc = ctypes.PyDLL(None)
libc.system(b"exec ./python -Sc \\"import os, time\\nopen('ready', 'w')\\n" +
    b"while not os.path.exists('replied'): time.sleep(0.01)\\nopen('made', 'w')\\"")
len(await reply)`;
    const { result, error } = await native(code, { timeout: 20 });
    assert.deepEqual([result, error], [2_000_000, null]);
  });
}

test("include a large database that is changed or removed, but not one that is only read", async () => {
  const sql = (text) => `import sqlite3\nsqlite3.connect("big.db", isolation_level=None).execute("${text}").fetchall()`;
  const run = (code) => t.python(code, { engine: "native" });
  await native(sql("create table t as select zeroblob(5000000)"));

  for (const [code, change] of [[sql("delete from t"), "modified"], ["import os\nos.remove('big.db')", "deleted"]]) {
    const changed = await run(code);
    assert.deepEqual(listed(changed), [`${change} big.db`]);
    assert.deepEqual((await t.runtime.runs.undo(changed.run_id)).not_restored, []);
  }
  const read = await run(sql("select count(*) from t"));
  assert.deepEqual([read.result, listed(read)], [[[1]], []]);
});

test("are restored after they were moved to a temporary folder and removed with it", async () => {
  const code = `
import shutil, tempfile
with tempfile.TemporaryDirectory() as folder: shutil.move("old", folder), shutil.move("large", folder)
1 / 0`;
  const run = await native(code, { files: { large: "x".repeat(300_000) }, atomic: true });
  assert.match(run.error, /ZeroDivisionError[^]*changes to files were undone\.$/);
  assert.deepEqual(await contents(), run.before);
});

test("are rolled back at the time limit, and in a session that has them open", async () => {
  const timedOut = await native(`${CHANGES}\nwhile True: pass`, { atomic: true, timeout: 1 });
  assert.deepEqual([timedOut.status, await contents()], ["timeout", timedOut.before]);

  const code = `${CHANGES}\ndatabase.execute("insert into t values (1)")\nlog = open("log", "w")\n1 / 0`;
  const failed = await native(code, { atomic: true, session: "s" });
  assert.match(failed.error, /ZeroDivisionError[^]*changes to files were undone\.$/);
  assert.deepEqual(await contents(), failed.before);

  // The rollback has removed that file, so the text would be lost.
  assert.match((await t.python("print('text', file=log, flush=True)", { session: "s" })).error, /Bad file descriptor/);
});

test("are not undone over another run's later change to the same file", async () => {
  meanwhile = () => t.python("open('a', 'w').write('the other run')");
  const run = await native("open('a', 'w').write('mine')\ntools.pause()");
  await assert.rejects(t.runtime.runs.undo(run.run_id), /a: another program changed it during the run/);
});

test("that were only found afterwards are listed, and undo says why it leaves them", async () => {
  meanwhile = async () => {
    for (const name of ["a", "made"]) await Deno.writeTextFile(join(t.workspace, name), "unannounced");
    await Deno.remove(join(t.workspace, "b"));
    return await t.python("open('c', 'w').write('other')");
  };
  const run = await native("tools.pause()", { files: WITHOUT_CTYPES });
  assert.deepEqual(listed(run), ["modified a", "deleted b", "created made"]);

  await assert.rejects(t.runtime.runs.undo(run.run_id), /made: it changed during the run, but/);
  const reason = "it was changed before a copy could be made";
  const { restored, not_restored } = await t.runtime.runs.undo(run.run_id, { force: true });
  assert.deepEqual(restored, [{ path: "made", change: "created" }]);
  assert.deepEqual(not_restored, [{ path: "a", reason }, { path: "b", reason }]);
});

test("are flushed for the tools, which may also read its temporary files; and it leaves no bytecode", async () => {
  const code = `
import sys, tempfile
sys.dont_write_bytecode = False
import helper
file, scratch = open("a", "w"), tempfile.NamedTemporaryFile("w")
file.write("unflushed"), scratch.write("scratch")
[tools.read_file(path=path)["content"] for path in ("a", scratch.name)]`;

  const run = await native(code, { files: { "helper.py": "" } });
  assert.deepEqual([run.error, run.result, listed(run)], [null, ["unflushed", "scratch"], ["modified a"]]);
  assert.deepEqual(Object.keys(await contents()).sort(), Object.keys(run.before).sort());
});

test("cannot be outside the workspace, and the error says what to do", async () => {
  const { error } = await native(`open(inputs["path"], "w")`, { inputs: { path: join(t.home, "x") } });
  assert.match(error, /native engine[^]*sandbox may have denied this[^]*use tools\.read_file or tools\.write_file/);
});

Deno.test("a native script can rename a temporary file into a workspace that is mounted by itself", async () => {
  const workspace = await Deno.makeTempDir({ dir: await Deno.realPath("/var/tmp") });
  await using _removal = { [Symbol.asyncDispose]: () => Deno.remove(workspace, { recursive: true }) };
  await using own = await testRuntime({ workspace });

  const code = `
import os, tempfile
with tempfile.NamedTemporaryFile("w", delete=False) as file: file.write("text")
os.replace(file.name, "out")
[os.listdir(), open("out").read(), os.path.exists(file.name)]`;
  const run = await own.python(code, { engine: "native" });
  assert.deepEqual([run.error, run.result, listed(run)], [null, [["out"], "text", false], ["created out"]]);
});
