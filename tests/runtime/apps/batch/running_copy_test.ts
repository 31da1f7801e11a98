import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { OutputFolder } from "../../../../runtime/apps/batch/output/output_folder.ts";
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
