import assert from "node:assert/strict";
import { join } from "node:path";
import { scratchFolder, SHARED_CACHE, testRuntime } from "../../support/runtime.ts";

Deno.test("Python runs when the path of its cache goes through a symbolic link", async () => {
  await using folder = await scratchFolder();
  const cache_dir = join(folder.path, "link");
  await Deno.symlink(SHARED_CACHE, cache_dir);
  await using t = await testRuntime({ config: { sandbox: { cache_dir } } });

  assert.equal((await t.python("6 * 7")).result, 42);
});
