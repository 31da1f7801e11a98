import assert from "node:assert/strict";
import { join } from "node:path";
import { scratchCache, scratchFolder, SHARED_CACHE } from "../../../support/runtime.ts";
import { asNobody, denying, HAS_SYSTEM_PYTHON, NOBODY, ROOT, runProgram } from "./support.ts";

const REACH = [
  Deno.execPath(),
  "run",
  "-A",
  "--config",
  join(ROOT, "deno.json"),
  join(import.meta.dirname, "reach.ts"),
];

async function reach(prefix, { cache = SHARED_CACHE, mode = "on", owner } = {}) {
  await using home = await scratchFolder();
  if (owner) await Deno.chown(home.path, owner, owner);
  return await runProgram([...prefix, ...REACH, cache, mode], { HOME: home.path });
}

async function assertHolds(step, prefix, options) {
  for (const hasNamespaces of [true, false]) {
    await step(hasNamespaces ? "with namespaces" : "without them", async () => {
      const { reached, worked, status } = await reach([...prefix, ...hasNamespaces ? [] : denying("unshare")], options);

      assert.deepEqual([status.active, status.summary.includes("mount namespace")], [true, hasNamespaces]);
      assert.equal(status.lacks.some((text) => text.includes("no mount namespace")), !hasNamespaces);
      assert.deepEqual([reached, worked], [{}, "a\n"]);
    });
  }
}

Deno.test("without the sandbox, every protected thing can be reached", { ignore: !HAS_SYSTEM_PYTHON }, async () => {
  const { things, reached, status } = await reach([], { mode: "off" });

  assert.deepEqual([Object.keys(reached), status.active], [things, false]);
  for (const ways of Object.values(reached)) assert.ok(ways.length >= 5, ways.join());
});

Deno.test(
  "nothing protected can be reached by this user",
  { ignore: !HAS_SYSTEM_PYTHON },
  ({ step }) => assertHolds(step, []),
);

Deno.test(
  "nothing protected can be reached by nobody",
  { ignore: !HAS_SYSTEM_PYTHON || Deno.uid() !== 0 },
  async ({ step }) => {
    await using stash = await scratchFolder();
    await using cache = await scratchCache();
    await Deno.chown(cache.path, NOBODY, NOBODY);

    await assertHolds(step, await asNobody(stash.path), { cache: cache.path, owner: NOBODY });
  },
);
