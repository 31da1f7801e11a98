import assert from "node:assert/strict";
import { join } from "node:path";
import { scratchFolder, testRuntime } from "../support/runtime.ts";
import { HAS_SSHD, startSshd } from "../support/sshd.ts";
import { HAS_PYTHON, otherProgram, query, stoppedAt, treeOf } from "./support.ts";

const test = (name, body) => Deno.test(name, { ignore: !HAS_SSHD || !HAS_PYTHON }, body);

const CONNECT = 'import sqlite3\ndb = sqlite3.connect("a.db", timeout=0.1)\n';

/** A runtime that works over ssh in `root`, which holds `files`. */
async function overSsh(files, settings = []) {
  await using stack = new AsyncDisposableStack();
  const root = stack.use(await scratchFolder(files)).path;
  const sshd = stack.use(await startSshd({ settings }));
  const t = stack.use(await testRuntime({ config: { terminal: { backend: "ssh", cwd: root, ssh: sshd.config } } }));

  const owned = stack.move();
  return { t, root, [Symbol.asyncDispose]: () => owned.disposeAsync() };
}

for (const mode of ["DELETE", "WAL"]) {
  test(`over ssh, SQLite in ${mode} mode shares a database with a program on that machine`, async () => {
    await using machine = await overSsh();
    await using other = otherProgram(machine.root);
    const { t, root } = machine;
    const insert = (n) => `${CONNECT}db.execute("INSERT INTO t VALUES (${n})")\ndb.commit()\n`;

    await other.run('db = sqlite3.connect("a.db", isolation_level=None)');
    await other.run(`db.executescript("PRAGMA journal_mode = ${mode}; CREATE TABLE t (n); INSERT INTO t VALUES (1)")`);
    assert.equal((await t.python(insert(2))).error, null);

    await other.run('db.executescript("BEGIN IMMEDIATE; INSERT INTO t VALUES (3)")');
    assert.match((await t.python(insert(0))).error, /database is locked/);
    await other.run('db.execute("COMMIT")');

    const stopped = await t.python(`${insert(4)}print("committed")\nwhile True: pass`, stoppedAt("committed"));
    assert.equal(stopped.status, "interrupted");
    await other.run('db.execute("INSERT INTO t VALUES (5)")');
    assert.deepEqual((await query(join(root, "a.db"), "SELECT n FROM t")).flat(), [1, 2, 3, 4, 5]);
  });
}

test("over ssh, a run's changes are listed and undone, and an atomic run is refused", async () => {
  await using machine = await overSsh({ "a.txt": "a", "in/b.txt": "b" });
  const { t, root } = machine;
  const before = treeOf(root);

  const run = await t.python(`import os
open("a.txt", "a").write("more")
os.remove("in/b.txt")
tools.write_file(path="new/c.txt", content="c")`);
  assert.deepEqual(run.files_changed, [
    { path: "a.txt", change: "modified" },
    { path: "in/b.txt", change: "deleted" },
    { path: "new/c.txt", change: "created" },
  ]);

  assert.deepEqual((await t.runtime.runs.undo(run.run_id)).not_restored, []);
  assert.deepEqual(treeOf(root), before);

  const script = await t.js(`const fs = require("fs");
fs.writeFileSync("in/name.cjs", "module.exports = __filename");
[require("./in/name.cjs"), fs.readdirSync("in")]`);
  assert.deepEqual(script.result, [join(root, "in/name.cjs"), ["b.txt", "name.cjs"]]);
  assert.deepEqual(script.files_changed, [{ path: "in/name.cjs", change: "created" }]);

  assert.match((await t.python("1", { atomic: true })).error, /atomic needs the local backend/);
});

test("over ssh without python3, SQLite raises and leaves the database as it was", async () => {
  await using programs = await scratchFolder();
  await Deno.writeTextFile(join(programs.path, "python3"), "#!/bin/sh\nexit 1\n", { mode: 0o755 });
  const command = `export PATH=${programs.path}:$PATH; exec bash --norc -c "$SSH_ORIGINAL_COMMAND"`;
  await using machine = await overSsh({}, [`ForceCommand ${command}`]);
  await using other = otherProgram(machine.root);

  await other.run('sqlite3.connect("a.db").executescript("CREATE TABLE t (n); INSERT INTO t VALUES (1)")');
  const before = treeOf(machine.root);
  const run = await machine.t.python(`${CONNECT}db.execute("INSERT INTO t VALUES (2)")\ndb.commit()`);

  assert.match(run.error, /database is locked/);
  assert.match(run.error + run.stderr, /python3/);
  assert.deepEqual(treeOf(machine.root), before);
});
