/**
 * Kills the sandbox, the file process or the host at seeded points of a SQLite job. `TALARIA_KILLS` says how many;
 * `deno task test:kills` makes 200.
 */

import assert from "node:assert/strict";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { refill } from "../differential/refill.ts";
import { dice } from "../soak/dice.ts";
import { testCli } from "../support/cli.ts";
import { eventually, isRunning } from "../support/processes.ts";
import { HAS_PYTHON, helperOf, native, query } from "./support.ts";

const KILLS = Number(Deno.env.get("TALARIA_KILLS") ?? 12);
const SEED = Deno.env.get("TALARIA_FUZZ_SEED") ?? "1";

const BATCHES = 60;
const ROWS_PER_BATCH = 40;
const CSV = Array.from({ length: BATCHES * ROWS_PER_BATCH }, (_, n) => `${n},${"x".repeat(200)}\n`).join("");

/** It reads a CSV file, calls a tool and commits, with a cache so small that pages reach the disk mid-transaction. */
const JOB = `import csv, itertools, os, sqlite3, time
db = sqlite3.connect("a.db", timeout=60)
db.executescript("PRAGMA cache_size = 2; PRAGMA wal_autocheckpoint = 20")
print("started")
for number, batch in enumerate(itertools.batched(csv.reader(open("rows.csv")), ${ROWS_PER_BATCH})):
    note = tools.read_file(path="note")["content"]
    db.executemany("INSERT INTO rows VALUES (?, ?, ?, ?)", [(int(n), text, note, time.time()) for n, text in batch])
    db.execute("UPDATE total SET rows = rows + ?", (len(batch),))
    db.commit()
    print("committed", number)
while not os.path.exists("go"): time.sleep(0.05)`;

/** It commits until its input ends, and then prints how many times. */
const WRITER = `import select, sqlite3, sys
db, count = sqlite3.connect("a.db", timeout=60), 0
while not select.select([sys.stdin], [], [], 0.004)[0]:
    with db: db.execute("INSERT INTO theirs VALUES (?)", (count,))
    count += 1
db.close()
print(count)`;

const STATE = `SELECT count(*), count(DISTINCT n), (SELECT rows FROM total), (SELECT count(*) FROM theirs) FROM rows`;

Deno.test("a SQLite job that is killed loses no commit, damages nothing and repeats nothing", {
  ignore: !HAS_PYTHON,
}, async ({ step }) => {
  await using cli = await testCli();
  const database = join(cli.workspace, "a.db");
  const resumes = { "went on": 0, "stopped with a reason": 0 };

  for (let point = 0; point < KILLS; point++) {
    const { below } = dice(SEED, point);
    const victim = ["sandbox", "files", "host"][point % 3];
    const [mode, hasWriter] = [point & 1 ? "WAL" : "DELETE", Math.floor(point / 6) % 2 === 1];
    const [commits, delayMs] = [below(BATCHES / 2), below(20)];

    await step(`${point}: ${victim}, ${mode}${hasWriter ? ", beside a native writer" : ""}`, async () => {
      await refill(cli.workspace, { "rows.csv": CSV, "note": "noted", "job.py": JOB });
      await native(
        `import sqlite3
db = sqlite3.connect("a.db")
db.executescript("""PRAGMA journal_mode = ${mode}; CREATE TABLE rows (n, text, note, at); CREATE INDEX by_n ON rows (n);
CREATE TABLE total AS SELECT 0 AS rows; CREATE TABLE theirs (n)""")
db.close()`,
        cli.workspace,
      );
      const piped = { cwd: cli.workspace, stdin: "piped", stdout: "piped" };
      const writer = hasWriter && new Deno.Command("python3", { args: ["-c", WRITER], ...piped }).spawn();

      // The host is held still while its processes are looked up, which takes longer than many commits.
      const host = cli.start(["run", "job.py"]);
      await host.sees("started");
      host.kill("SIGSTOP");
      const pids = {
        host: host.pid,
        files: await helperOf(host.pid, "files", cli.workspace),
        sandbox: await helperOf(host.pid, "sandbox"),
      };
      host.kill("SIGCONT");

      await host.sees("committed", commits);
      await sleep(delayMs);
      Deno.kill(pids[victim], "SIGKILL");
      const acknowledged = (await host.ended()).stdout.split("committed").length - 1;
      await eventually(async () => !await isRunning(pids.files), "the file process has ended");

      await writer?.stdin?.close();
      const theirs = writer ? Number(new TextDecoder().decode((await writer.output()).stdout)) : 0;

      async function assertSound(path, atLeast) {
        const [[rows, ...others]] = await query(path, STATE);
        assert.deepEqual([...others, rows % ROWS_PER_BATCH], [rows, rows, theirs, 0]);
        assert.ok(rows >= atLeast * ROWS_PER_BATCH, `${rows} rows after ${atLeast} commits`);
      }

      // A copy is looked at, since opening the database would roll back the transaction that a resume goes on with.
      await native(
        'import glob, shutil\nfor name in glob.glob("a.db*"): shutil.copy(name, "copy-" + name)',
        cli.workspace,
      );
      await assertSound(join(cli.workspace, "copy-a.db"), acknowledged);

      await Deno.writeTextFile(join(cli.workspace, "go"), "");
      const [{ run_id }] = JSON.parse((await cli.run(["runs", "list", "--json", "--limit", "1"])).stdout);
      const { error } = JSON.parse((await cli.run(["runs", "resume", run_id, "--json"])).stdout);

      resumes[error === null ? "went on" : "stopped with a reason"]++;
      if (error !== null) assert.match(error, /a\.db\S* has changed since.*Nothing was repeated/);
      if (error !== null) assert.ok(hasWriter || victim === "files", "Nothing else had touched the database.");
      await assertSound(database, error === null ? BATCHES : acknowledged);
    });
  }
  console.log(`Of ${KILLS} resumes: ${JSON.stringify(resumes)}`);
});
