import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { join } from "node:path";
import { approver, exists } from "../support/approver.ts";
import { scratchFolder, testRuntime } from "../support/runtime.ts";
import { simpleTool } from "../support/tools.ts";
import { bytesBelow, HAS_PYTHON, native, otherProgram, query, stoppedAt } from "./support.ts";

const test = (name, body) => Deno.test(name, { ignore: !HAS_PYTHON }, body);

const CONNECT = 'import sqlite3, time\ndb = sqlite3.connect("a.db", timeout=60)\n';

const create = (folder, mode, rows = 0, bytes = 100) =>
  native(
    `${CONNECT}db.execute("PRAGMA journal_mode = ${mode}")
db.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, value, padding)")
db.executemany("INSERT INTO t VALUES (?, 0, zeroblob(${bytes}))", ((n,) for n in range(${rows})))
db.commit()
db.close()`,
    folder,
  );

for (const mode of ["DELETE", "WAL"]) {
  test(`SQLite in ${mode} mode`, async ({ step }) => {
    let whileCalled;
    await using t = await testRuntime({ tools: [simpleTool("meanwhile", () => whileCalled())] });
    const database = join(t.workspace, "a.db");

    async function fresh(...size) {
      await Deno.remove(database).catch(() => {});
      await create(t.workspace, mode, ...size);
    }

    await step("commits between sleeps and calls, and leaves no journal behind", async () => {
      await fresh();
      const run = await t.python(`${CONNECT}for n in range(5):
    db.execute("INSERT INTO t (value) VALUES (?)", (tools.terminal(cmd=f"echo {n}")["stdout"],))
    db.commit()
    time.sleep(0.01)`);

      assert.deepEqual([run.error, run.files_changed], [null, [{ path: "a.db", change: "modified" }]]);
      assert.deepEqual(Array.from(Deno.readDirSync(t.workspace), ({ name }) => name), ["a.db"]);
      assert.deepEqual(await query(database, "SELECT count(*) FROM t"), [[5]]);
    });

    await step("keeps a whole commit when the run is then stopped", async () => {
      await fresh(3000);
      const code = `${CONNECT}db.execute("UPDATE t SET value = 1")
time.sleep(0.01)
db.commit()
print("committed")
while True: pass`;

      assert.equal((await t.python(code, stoppedAt("committed"))).status, "interrupted");
      assert.deepEqual(await query(database, "SELECT sum(value) FROM t"), [[3000]]);
    });

    await step("takes turns with other runs and with a native program", async () => {
      await fresh();
      const inserts = `${CONNECT}for n in range(25):
    with db: db.execute("INSERT INTO t (value) SELECT count(*) FROM t")`;

      const [, ...runs] = await Promise.all([
        native(inserts, t.workspace),
        ...[1, 2, 3, 4].map(() => t.python(inserts)),
      ]);
      assert.deepEqual(runs.map(({ error }) => error), [null, null, null, null]);
      assert.deepEqual(await query(database, "SELECT count(*), count(DISTINCT value) FROM t"), [[125, 125]]);
    });

    await step("shares a database that another program has open, and sees each of its commits", async () => {
      await fresh();
      await using other = otherProgram(t.workspace);
      const insert = () => other.run('db.execute("INSERT INTO t (value) VALUES (1)").rowcount');

      await other.run('db = sqlite3.connect("a.db", isolation_level=None)');
      await insert();
      whileCalled = insert;
      const run = await t.python(`${CONNECT}count = lambda: db.execute("SELECT count(*) FROM t").fetchone()[0]
counts = [count(), tools.meanwhile(), count()]
db.close()
counts`);
      await insert();

      assert.deepEqual([run.result, run.files_changed], [[1, 1, 2], []]);
      assert.deepEqual(await query(database, "SELECT count(*) FROM t"), [[3]]);
      await other.run("db.close()");
    });

    await step("says that the database is locked, to either side", async () => {
      await fresh();
      await using other = otherProgram(t.workspace);
      await other.run('db = sqlite3.connect("a.db", isolation_level=None, timeout=0)');

      whileCalled = () => other.run('db.execute("BEGIN IMMEDIATE").rowcount');
      const run = await t.python(`import sqlite3
db = sqlite3.connect("a.db", isolation_level=None, timeout=0.05)
db.execute("BEGIN IMMEDIATE")
print(tools.meanwhile())
db.execute("COMMIT")
tools.meanwhile()
db.execute("INSERT INTO t (value) VALUES (1)")`);

      assert.equal(run.output, "OperationalError: database is locked\n");
      assert.match(run.error, /sqlite3.OperationalError: database is locked$/);
      await other.run("db.close()");
    });

    await step("changes one row of a large database, keeps little, and can be undone", async () => {
      await fresh(30_000, 1000);
      const [before, home] = [await Deno.readFile(database), bytesBelow(t.home)];
      const run = await t.python(`${CONNECT}db.execute("UPDATE t SET value = 7 WHERE id = 12345")\ndb.commit()`);

      assert.ok(bytesBelow(t.home) - home < 300_000);
      assert.deepEqual(run.files_changed, [{ path: "a.db", change: "modified" }]);
      await t.runtime.runs.undo(run.run_id);
      assert.ok(Buffer.compare(await Deno.readFile(database), before) === 0);
    });

    await step("is not undone while another program has it open, nor over a later commit", async () => {
      await fresh(1000, 1000);
      const { run_id } = await t.python(`${CONNECT}db.execute("UPDATE t SET value = 7 WHERE id = 1")\ndb.commit()`);

      await using other = otherProgram(t.workspace);
      await other.run('db = sqlite3.connect("a.db"); db.execute("UPDATE t SET value = 8 WHERE id = 900")');
      assert.deepEqual((await t.runtime.runs.undo(run_id, { force: true })).not_restored, [
        { path: "a.db", reason: "another program has it open and locked" },
      ]);

      await other.run("db.commit(); db.close()");
      await assert.rejects(t.runtime.runs.undo(run_id), /a\.db: it has changed since the run/);
      assert.deepEqual((await t.runtime.runs.undo(run_id, { force: true })).not_restored, [
        { path: "a.db", reason: "only a part of it was kept, and the rest has changed since" },
      ]);
      assert.deepEqual(await query(database, "SELECT sum(value) FROM t"), [[15]]);
    });
  });
}

test("a read-only connection and a writing one share their locks", async () => {
  await using t = await testRuntime();
  await create(t.workspace, "WAL", 1);

  const run = await t.python(`import sqlite3
reader = sqlite3.connect("file:a.db?mode=ro", uri=True)
count = lambda: reader.execute("SELECT count(*) FROM t").fetchone()[0]
before = count()
with sqlite3.connect("a.db") as writer: writer.execute("INSERT INTO t (value) VALUES (1)")
after = count()
reader.close()
writer.close()
[before, after]`);

  assert.deepEqual([run.error, run.result], [null, [1, 2]]);
  assert.equal(await exists(join(t.workspace, "a.db-wal")), false);
});

test("a database outside the workspace asks about itself, and not about its folders or its journals", async () => {
  await using outside = await scratchFolder({ "deep/keep": "" });
  await create(join(outside.path, "deep"), "DELETE");
  const database = join(outside.path, "deep/a.db");
  const { approve, asked } = approver("once");
  await using t = await testRuntime({ approve });

  const run = await t.python(`import sqlite3
with sqlite3.connect("${database}") as db: db.execute("INSERT INTO t (value) VALUES (1)")`);

  assert.deepEqual([run.error, run.stderr], [null, ""]);
  assert.deepEqual(asked.map(({ tool, arguments: { path } }) => [tool, path]), [["read_file", database], [
    "write_file",
    database,
  ]]);
});

test("under safe a database can be read, and a write says why it failed", async () => {
  await using t = await testRuntime({ toolsets: ["safe"] });
  await create(t.workspace, "DELETE", 3);

  const run = await t.python(
    `${CONNECT}print(db.execute("SELECT count(*) FROM t").fetchone())\ndb.execute("DELETE FROM t")`,
  );
  assert.deepEqual([run.output, run.stderr], ["(3,)\n", ""]);
  assert.match(run.error, /readonly database\nwrite_file is not enabled/);
});

Deno.test(
  "a full disk is an error from the write or the commit",
  { ignore: !HAS_PYTHON || Deno.uid() !== 0 },
  async () => {
    const system = async (program, ...args) => assert.ok((await new Deno.Command(program, { args }).output()).success);
    await using disk = await scratchFolder();
    await using mounted = new AsyncDisposableStack();
    await system("mount", "-t", "tmpfs", "-o", "size=1m", "talaria-test", disk.path);
    mounted.defer(() => system("umount", "--lazy", disk.path));

    await create(disk.path, "DELETE", 600, 950);
    await using t = await testRuntime({ workspace: disk.path });
    const insert = (bytes) =>
      t.python(`${CONNECT}db.execute("INSERT INTO t VALUES (NULL, 1, zeroblob(${bytes}))")\ndb.commit()`);

    assert.equal((await insert(10)).error, null);
    assert.match((await insert(900_000)).error, /database or disk is full/);
    assert.match((await t.python('with open("big", "wb") as file: file.write(bytes(900_000))')).error, /No space left/);
    assert.deepEqual(await query(join(disk.path, "a.db"), "SELECT sum(value) FROM t"), [[1]]);
  },
);
