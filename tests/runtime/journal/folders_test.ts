import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { Journal } from "../../../runtime/journal/journal.ts";
import { Store } from "../../../runtime/journal/store/store.ts";
import { MIGRATIONS } from "../../../tools/setup/migrations.ts";
import { MIB } from "../../../runtime/lib/limits.ts";
import { testCli } from "../../support/cli.ts";
import { scratchFolder, writeFiles } from "../../support/runtime.ts";
import { journalBytes, query } from "../../support/store.ts";

const NEW_RUN = { kind: "script", owner: "local", title: "", request: {} };

/** Gives `work` a journal, and closes it, which finishes any pruning. */
async function withJournal(home, config, work) {
  using store = new Store(home, { synchronous: "normal" }, MIGRATIONS);
  await using journal = new Journal(store, home, { retention_days: 30, max_size_mb: 0, ...config }, () => {});
  return await work(journal);
}

/** A finished run whose folder has two files, of `mb` in all. */
async function runWithFiles(journal, mb, progress = { hasFiles: true }) {
  const log = journal.open(NEW_RUN);
  const half = new Uint8Array(mb * MIB / 2);

  await writeFiles(journal.folderOf(log.id), { operations: half, undo: half });
  log.getProgress = () => ({ status: "running", toolCalls: 0, seconds: 0, progress });
  await log.close("success");
  return log.id;
}

const foldersIn = (home) => Array.from(Deno.readDirSync(join(home, "runs")), ({ name }) => name).sort();
const megabytes = (home) => Math.floor(journalBytes(home) / MIB);

Deno.test("a folder is not made, and is measured only for a run that says it has one", async () => {
  await using home = await scratchFolder();

  await withJournal(home.path, {}, async (journal) => {
    const log = journal.open(NEW_RUN);
    await log.close("success");
    assert.equal(journal.folderOf(log.id), join(home.path, "runs", log.id));
    assert.equal(existsSync(join(home.path, "runs")), false);

    await runWithFiles(journal, 1, {});
    assert.equal(megabytes(home.path), 0);
    await runWithFiles(journal, 2);
    assert.equal(megabytes(home.path), 2);
  });
});

Deno.test("a folder is removed with its run: by size, by retention and by delete", async () => {
  await using home = await scratchFolder();

  const [, expiring, deleted, kept] = await withJournal(home.path, { max_size_mb: 3.5 }, async (journal) => {
    const ids = [];
    while (ids.length < 4) ids.push(await runWithFiles(journal, 1));
    return ids;
  });
  assert.deepEqual(foldersIn(home.path), [expiring, deleted, kept].sort());

  query(home.path, "UPDATE runs SET updated_at = 0 WHERE id = ?", expiring);
  await withJournal(home.path, {}, (journal) => journal.open(NEW_RUN).close("success"));
  assert.deepEqual(foldersIn(home.path), [deleted, kept].sort());

  await withJournal(home.path, {}, (journal) => journal.delete(deleted, () => {}));
  assert.deepEqual([foldersIn(home.path), megabytes(home.path)], [[kept], 1]);
});

Deno.test("a folder that a crash left without its run is removed later, and nothing else is", async () => {
  await using home = await scratchFolder({ "runs/notes/a.txt": "" });
  const [orphan, kept] = await withJournal(
    home.path,
    {},
    async (journal) => [await runWithFiles(journal, 1), await runWithFiles(journal, 1)],
  );

  query(home.path, "DELETE FROM runs WHERE id = ?", orphan);
  for (const name of foldersIn(home.path)) Deno.utimeSync(join(home.path, "runs", name), 0, 0);
  const young = crypto.randomUUID();
  Deno.mkdirSync(join(home.path, "runs", young));

  query(home.path, "UPDATE journal SET swept_at = swept_at - 3600 * 1000");
  await withJournal(home.path, {}, (journal) => journal.open(NEW_RUN).close("success"));
  assert.deepEqual(foldersIn(home.path), [kept, young, "notes"].sort());
});

Deno.test("the folder of a run whose host was killed counts once that is noticed", async () => {
  const job = "console.log('begun'); await new Promise((wake) => setTimeout(wake, 1e5))";
  await using cli = await testCli({ files: { "job.js": job } });
  const running = cli.start(["run", "job.js"]);
  await running.sees("begun");

  const [{ id }] = query(cli.home, "SELECT id FROM runs");
  await writeFiles(join(cli.home, "runs", id), { undo: new Uint8Array(2 * MIB) });
  await withJournal(cli.home, {}, async (journal) => assert.equal(await journal.markUnrepeatable(id, "No."), false));
  running.kill("SIGKILL");
  await running.finish();

  await cli.run(["runs", "list"]);
  assert.equal(megabytes(cli.home), 2);
});

Deno.test("a run that is marked unrepeatable is measured again, and cannot be claimed", async () => {
  await using home = await scratchFolder();

  await withJournal(home.path, {}, async (journal) => {
    const id = await runWithFiles(journal, 2);
    const before = journal.index.find(id);
    Deno.removeSync(join(journal.folderOf(id), "undo"));

    assert.deepEqual(
      [await journal.markUnrepeatable(id, "It was undone."), await journal.markUnrepeatable("none", "No.")],
      [true, false],
    );
    assert.deepEqual([journal.index.find(id).unrepeatable, megabytes(home.path)], ["It was undone.", 1]);
    assert.equal(journal.claim(before), undefined);
  });
});
