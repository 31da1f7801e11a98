/** What the soak has found, each brought about on purpose. */

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { FramedChild } from "../../runtime/process/framed_child.ts";
import { Reaper } from "../../runtime/process/reaper.ts";
import { eventually } from "../support/processes.ts";
import { testRuntime } from "../support/runtime.ts";
import { commandOf, descendantsOf } from "./process_tree.ts";

const ignore = Deno.build.os !== "linux";

/** Other tests share this process, so a child is known by a folder of ours in its command. */
const childOf = (kind, folder) =>
  descendantsOf(Deno.pid).find((child) => child.kind === kind && commandOf(child.pid).includes(folder));

Deno.test("a child may be put to work or to rest at the moment that it dies", async () => {
  await using reaper = new Reaper();
  const pipes = { stdin: "piped", stdout: "piped", stderr: "piped" };

  async function dieInTurn() {
    for (let round = 0; round < 40; round++) {
      const command = new Deno.Command("sleep", { args: ["60"], detached: true, ...pipes });
      await using child = await FramedChild.spawn(command, reaper, new AbortController().signal);

      Deno.kill(child.pid, "SIGKILL");
      for (let turn = 0; !child.stopped; turn++) {
        child.setIdle(false);
        await (turn % 2 ? sleep(0) : new Promise(setImmediate));
      }
      assert.equal(await child.ended, "was killed by SIGKILL");
    }
  }
  await Promise.all([dieInTurn(), dieInTurn(), dieInTurn()]);
});

Deno.test("a sandbox that is killed as it starts is replaced, and its run goes on", { ignore }, async () => {
  await using t = await testRuntime({ config: { sandbox: { cache_dir: undefined } } });

  const running = t.js("6 * 7");
  Deno.kill((await eventually(() => childOf("javascript template", t.home), "a sandbox is starting")).pid, "SIGKILL");
  assert.equal((await running).result, 42);
});

Deno.test("a write whose process is killed leaves the old file, and no draft", { ignore }, async () => {
  await using t = await testRuntime({ files: { "a.txt": "old" } });
  await t.call("read_file", { path: "a.txt" });
  const { pid } = childOf("files", t.workspace);

  let outcome;
  const writing = t.call("write_file", { path: "a.txt", content: "x".repeat(16 << 20) })
    .catch((error) => error).then((settled) => outcome = settled);

  while (!outcome && readdirSync(t.workspace).length === 1) await sleep(1);
  Deno.kill(pid, "SIGKILL");
  await writing;
  assert.deepEqual(readdirSync(t.workspace), ["a.txt"]);

  // On a busy machine the write may be over before the kill comes.
  const { size } = await Deno.stat(`${t.workspace}/a.txt`);
  assert.ok(size === 3 || size === 16 << 20);
  if (size === 3) assert.equal(outcome.message, "The process of the file tools was killed by SIGKILL");
});
