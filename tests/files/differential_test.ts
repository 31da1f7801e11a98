/** Random file operations do here what they do on native CPython, and can be resumed, replayed and undone. */

import assert from "node:assert/strict";
import * as fc from "fast-check";
import { refill } from "../differential/refill.ts";
import { property } from "../fuzz/fuzz.ts";
import { scratchFolder, testRuntime } from "../support/runtime.ts";
import { simpleTool } from "../support/tools.ts";
import { FILES, NATIVE_TOOLS, scriptOf, withCommands, withoutCommands } from "./random_scripts.ts";
import { HAS_PYTHON, native, stoppedAt, treeOf } from "./support.ts";

const place = fc.nat(40);

/** What `files_changed` should be, from the trees before and after. */
function changesBetween(before, after) {
  const fileIn = (tree, path) => tree[path]?.endsWith(" folder") ? undefined : tree[path];

  return Object.keys({ ...before, ...after }).sort().flatMap((path) => {
    const [old, now] = [fileIn(before, path), fileIn(after, path)];
    return old === now ? [] : [{ path, change: !old ? "created" : !now ? "deleted" : "modified" }];
  });
}

Deno.test("random file operations", { ignore: !HAS_PYTHON }, async ({ step }) => {
  Deno.umask(0o022);

  let onPause = () => {};
  const pause = simpleTool("pause", () => onPause() ?? null);
  await using t = await testRuntime({ tools: [pause], approve: () => "once" });
  await using twin = await scratchFolder();

  async function start() {
    for (const folder of [t.workspace, twin.path]) await refill(folder, FILES);
    return treeOf(t.workspace);
  }

  async function assertAsNative(run, code) {
    assert.equal(run.output, await native(NATIVE_TOOLS + code, twin.path), code + run.error);
    assert.deepEqual(treeOf(t.workspace), treeOf(twin.path));
  }

  await step("give the same results and files, among commands", () =>
    property(60, withCommands, async (steps) => {
      await start();
      const run = await t.python(scriptOf(steps));

      assert.equal(run.error, null);
      await assertAsNative(run, scriptOf(steps));
    }));

  await step(
    "leave the same files when the script is killed",
    () =>
      property(8, withCommands, place, async (steps, at) => {
        await start();
        const run = await t.python(scriptOf(steps, 'print("killed")\nwhile True: pass', at), stoppedAt("killed"));

        assert.equal(run.status, "interrupted");
        await assertAsNative(run, scriptOf(steps, 'print("killed")\nos._exit(0)', at));
      }),
  );

  await step("are listed exactly, and undone whole", () =>
    property(60, withoutCommands, async (steps) => {
      const before = await start();
      const run = await t.python(scriptOf(steps));
      const changes = changesBetween(before, treeOf(t.workspace));

      // A change made through one name of a file is listed under that name.
      const hasHardLinks = steps.some((step) => step.startsWith("os.link"));
      if (!hasHardLinks) assert.deepEqual(run.files_changed, changes);

      assert.deepEqual((await t.runtime.runs.undo(run.run_id)).not_restored, []);
      assert.deepEqual(treeOf(t.workspace), before);
    }));

  await step(
    "are rolled back in an atomic run, with what commands did",
    () =>
      property(40, withCommands, place, async (steps, at) => {
        const before = await start();
        const run = await t.python(scriptOf(steps, "raise KeyError", at), { atomic: true });

        assert.deepEqual([run.status, run.files_changed, treeOf(t.workspace)], ["error", [], before]);
      }),
  );

  await step("go on after an interruption as if there had been none, or say why not", async () => {
    const outcomes = { resumed: 0, refused: 0 };

    await property(8, withoutCommands, place, async (steps, at) => {
      await start();
      const code = scriptOf(steps, "flushed(); tools.pause()", at);
      const stop = new AbortController();

      onPause = () => stop.abort();
      const { run_id } = await t.python(code, { signal: stop.signal });
      onPause = () => {};

      const run = await t.runtime.runs.resume(run_id);
      outcomes[run.error === null ? "resumed" : "refused"]++;
      if (run.error !== null) return assert.match(run.error, /cannot go on: it (had \S+ open|stopped while it held)/);

      await assertAsNative(run, code);
      assert.equal((await t.runtime.runs.replay(run_id)).output, run.output);
    });
    assert.ok(outcomes.resumed > 3 * outcomes.refused, JSON.stringify(outcomes));
  });
});
