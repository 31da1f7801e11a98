import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { OutputFolder } from "../../../../runtime/apps/batch/output/output_folder.ts";
import { jsonLines, testAgent } from "../../../support/agent.ts";
import { scratchFolder } from "../../../support/runtime.ts";
import { trajectory } from "../../../support/saved_batches.ts";

Deno.test("a running batch's card names a copy from the first float that JSON would round", async () => {
  await using out = await scratchFolder();
  using folder = await OutputFolder.open(join(out.path, "out"), { format: "hf" });
  const at = (name) => join(out.path, "out", name);

  let count = 0;
  async function filesAfter(reward) {
    await folder.save(trajectory(count++, { format: "hf", reward }), { isDiscarded: false });
    const [{ data_files }] = JSON.parse(/^configs: (.*)/m.exec(Deno.readTextFileSync(at("README.md")))[1]);
    return [data_files[0].path].flat();
  }

  assert.deepEqual(await filesAfter(0.5), ["trajectories.jsonl"]);
  assert.deepEqual(await filesAfter(1 / 3), [
    `.talaria/parquet/0-${Deno.statSync(at("trajectories.jsonl")).size}.parquet`,
  ]);

  // A reader of an earlier card still finds its files after they have been merged.
  const earlier = await filesAfter(1);
  while (count < 65) await filesAfter(1);
  assert.equal((await filesAfter(1)).length, 2);
  assert.deepEqual(earlier.map((name) => existsSync(at(name))), [true, true]);

  await folder.complete();
  assert.deepEqual([".talaria/parquet", "trajectories.copy.parquet"].map((name) => existsSync(at(name))), [
    false,
    true,
  ]);
});

Deno.test("rows that finish together share a part, and each is in the copy before it is reported", async () => {
  await using t = await testAgent(() => "Ok.");
  await using out = await scratchFolder();
  const at = (name) => join(out.path, name);
  const seen = [];

  function onProgress({ remaining }, trajectory) {
    if (!trajectory) return;
    const [, copied] = Array.from(Deno.readTextFileSync(at("README.md")).matchAll(/-(\d+)\.parquet/g)).at(-1);
    seen.push({ remaining, copied: Number(copied), size: Deno.statSync(at("trajectories.jsonl")).size });
  }
  const rows = Array.from({ length: 40 }, (_, n) => ({ prompt: `Row ${n}` }));
  await using data = await scratchFolder({ "rows.jsonl": jsonLines(rows) });
  const dataset = join(data.path, "rows.jsonl");
  await t.runtime.batch({ dataset, out: out.path, concurrency: 20, score: () => 1 / 3, onProgress });

  assert.deepEqual(seen.map(({ remaining }) => remaining), [...rows.keys()].reverse());
  assert.deepEqual(seen.filter(({ copied, size }) => copied !== size), []);
  assert.ok(new Set(seen.map(({ copied }) => copied)).size < 30);
});
