import assert from "node:assert/strict";
import { ripgrepSearch } from "../../../../backends/machine/files/search/ripgrep_search.ts";
import { Reaper } from "../../../../runtime/process/reaper.ts";
import { scratchFolder } from "../../../support/runtime.ts";

Deno.test("ripgrepSearch never searches or lists what is excluded, by any name", async () => {
  await using folder = await scratchFolder({ "w/my [home]/key": "x", "w/my [home]2/a": "x", "w/b/my [home]/c": "x" });
  await Deno.symlink("w", `${folder.path}/link`);
  const search = ripgrepSearch({ exclude: [`${folder.path}/w/my [home]`, `${folder.path}/not yet`] });

  for (const root of [`${folder.path}/w`, `${folder.path}/link`]) {
    const expected = [`${root}/b/my [home]/c`, `${root}/my [home]2/a`];
    const [listed, matched] = [[], []];
    await search.files({ path: root, glob: "**" }, (path) => listed.push(path));
    await search.counts({ path: root, pattern: "x", glob: "*" }, (path) => matched.push(path));
    assert.deepEqual([listed, matched], [expected, expected]);

    for (const path of [`${root}/my [home]`, `${root}/my [home]/key`]) {
      await assert.rejects(search.files({ path }, assert.fail), { code: "denied" });
    }
  }
});

Deno.test("ripgrepSearch stops when aborted, or when its visitor throws", async () => {
  await using folder = await scratchFolder({ "a": "x\n".repeat(1_000_000) });
  await using reaper = new Reaper();
  const search = ripgrepSearch({ exclude: [], reaper });
  const query = { path: folder.path, pattern: "x", context: 0 };

  const controller = new AbortController();
  let seen = 0;
  const abort = () => {
    seen++;
    controller.abort(new Error("enough"));
  };
  await assert.rejects(search.lines(query, abort, { signal: controller.signal }), { message: "enough" });
  assert.ok(seen < 1_000_000);

  await assert.rejects(search.lines(query, () => assert.fail("full")), { message: "full" });
});
