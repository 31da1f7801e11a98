/** The cost of a script's real files: SQLite, long reads, and undo data. */

import { join } from "node:path";
import { bytesBelow, helperOf } from "../files/support.ts";
import { testRuntime } from "../support/runtime.ts";
import { inTurns, mean, milliseconds, PYTHON, spawn, startPython, succeeded, warmed } from "./timing.ts";
import { FILE_COUNT, SMALL_FILES } from "./workloads.ts";

const ROUNDS = 5;
const MB = 1_000_000;

const MAKE_DATABASE = `import sqlite3
db = sqlite3.connect("large.db")
db.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, text)")
db.executemany("INSERT INTO t VALUES (?, ?)", ((n, "x" * 990) for n in range(100_000)))
db.commit()`;

const UPDATE_ROW = `import random, sqlite3
db = sqlite3.connect("large.db")
assert db.execute("UPDATE t SET text = hex(randomblob(495)) WHERE id = ?", (random.randrange(100_000),)).rowcount == 1
db.commit()
db.close()`;

const commits = (mode) =>
  `import os, sqlite3
db = sqlite3.connect("commits.db")
db.executescript("PRAGMA journal_mode = ${mode}; CREATE TABLE t (n, text)")
for n in range(1000):
    db.execute("INSERT INTO t VALUES (?, ?)", (n, "x" * 50))
    db.commit()
db.close()
os.remove("commits.db")`;

const readInOrder = (megabytes) =>
  `total = 0
with open("${megabytes}.bin", "rb") as file:
    while chunk := file.read(1 << 20):
        total += len(chunk)
assert total == ${megabytes * MB}`;

const EDIT_FILES = `from pathlib import Path
for n in range(${FILE_COUNT}):
    path = Path(f"files/{n}.txt")
    path.write_text(path.read_text().swapcase())`;

const runtimeWith = async ({ files, journal } = {}) => await warmed(await testRuntime({ files, config: { journal } }));

export async function* files() {
  yield* databases();
  yield* longReads();
  yield* undoData();
}

async function* databases() {
  await using t = await runtimeWith();
  await spawn(PYTHON, ["-c", MAKE_DATABASE], { cwd: t.workspace });

  const update = () => succeeded(t.python(UPDATE_ROW));
  const [p, value] = await inTurns(ROUNDS, startPython, () => mean(5, update));
  const work = "Updating one row of a 100 MB database";

  yield { work, value, unit: "ms", baseline: { name: "P", value: p }, atMost: 4 };
  yield limited("What that adds to the home folder", await addedToHome(t, update), 1);

  for (const mode of ["DELETE", "WAL"]) {
    yield { work: `1,000 commits in ${mode} mode`, ...await besideNative(t, commits(mode), 3), atMost: 5 };
  }
}

async function* longReads() {
  await using t = await runtimeWith();
  const read = (megabytes) => succeeded(t.python(readInOrder(megabytes)));

  const block = Uint8Array.from({ length: MB }, () => 256 * Math.random());
  for (const megabytes of [100, 1000]) {
    await Deno.writeFile(join(t.workspace, `${megabytes}.bin`), ReadableStream.from(Array(megabytes).fill(block)));
  }

  yield { work: "Reading 100 MB in order", ...await besideNative(t, readInOrder(100), ROUNDS), atMost: 10 };
  yield limited("What that adds to the home folder", await addedToHome(t, () => read(100)), 10);

  const baseline = { name: "reading 100 MB", value: await peakMemory(t, readInOrder(100)) };
  const value = await peakMemory(t, readInOrder(1000));
  yield { work: "Peak memory, reading 1 GB", value, unit: "MB", baseline, atMost: 1.1 };
}

async function* undoData() {
  await using keeping = await runtimeWith({ files: SMALL_FILES });
  await using without = await runtimeWith({ files: SMALL_FILES, journal: { max_undo_mb: 0 } });

  const edit = (t) => () => mean(5, () => succeeded(t.python(EDIT_FILES)));
  const [value, base] = await inTurns(ROUNDS, edit(keeping), edit(without));
  yield { work: "Editing 200 files", value, unit: "ms", baseline: { name: "no undo data", value: base }, atMost: 1.3 };
}

async function besideNative(t, code, rounds) {
  const [native, value] = await inTurns(
    rounds,
    () => milliseconds(() => spawn(PYTHON, ["-c", code], { cwd: t.workspace })),
    () => milliseconds(() => succeeded(t.python(code))),
  );
  return { value, unit: "ms", baseline: { name: "native CPython", value: native } };
}

function limited(work, value, limit) {
  return { work, value, unit: "MB", baseline: { name: "limit", value: limit }, atMost: 1 };
}

async function addedToHome({ home }, work) {
  const before = bytesBelow(home);
  await work();
  return (bytesBelow(home) - before) / MB;
}

/** The sum of the kernel's high-water marks for the host, the sandbox and the file process, while `work` runs. */
async function peakMemory({ workspace, python }, code) {
  // A session's process stays, so that its peak can be read.
  const session = crypto.randomUUID();
  const { result: sandbox } = await python("import js\njs.Deno.pid", { session });
  const pids = [Deno.pid, sandbox, await helperOf(Deno.pid, "files", workspace)];
  const peakOf = (pid) => 1024 * /^VmHWM:\s*(\d+)/m.exec(Deno.readTextFileSync(`/proc/${pid}/status`))[1];

  for (const pid of pids) await Deno.writeTextFile(`/proc/${pid}/clear_refs`, "5");
  await succeeded(python(code, { session }));
  return pids.reduce((sum, pid) => sum + peakOf(pid), 0) / MB;
}
