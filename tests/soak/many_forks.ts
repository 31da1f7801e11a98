/** `deno task soak --forks N`: that many runs, each in a process of its own, must leave nothing behind. */

import { readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { scratchFolder, testRuntime } from "../support/runtime.ts";
import { surplusDescriptors, surplusProcesses } from "./leaks.ts";
import { descendantsOf, descriptorsOf, processOf } from "./process_tree.ts";

const AT_ONCE = 4;
const MAX_GROWTH = 1.1;

/** Each sandbox has two pipes, and a template also has a socket. */
const ENTRIES_OF = { "python": 2, "javascript": 2, "python template": 3, "javascript template": 3 };

/** The first tenth is warm-up. */
export async function manyForks(count) {
  await using cache = await scratchFolder();
  await using t = await testRuntime({ config: { sandbox: { cache_dir: cache.path } } });
  const answers = [];
  let next = 0;

  async function runUpTo(last) {
    await Promise.all(Array.from({ length: AT_ONCE }, async () => {
      while (next < last) {
        const n = next++;
        const { result, error } = await (n % 2 ? t.js : t.python)(`${n} * 2`);
        if (result !== 2 * n) answers.push(`Run ${n} gave ${result}. ${error}`);
      }
    }));
    await sleep(1000);

    const processes = descendantsOf(Deno.pid);
    const templates = processes.filter(({ kind }) => kind.endsWith("template"));
    const kept = [{ pid: Deno.pid, kind: "host" }, ...templates].map(({ pid, kind }) => {
      if (kind === "host") gc();
      const bytes = kind === "host" ? Deno.memoryUsage().heapUsed : processOf(pid).bytes;
      return [kind, { pid, megabytes: Math.round(bytes / 1e5) / 10, descriptors: descriptorsOf(pid) }];
    });
    return { processes, kept: new Map(kept) };
  }

  const before = await runUpTo(count / 10);
  const after = await runUpTo(count);
  const pairs = Array.from(before.kept, ([kind, early]) => [kind, early, after.kept.get(kind)]);
  const pipes = readdirSync(join(cache.path, "pipes"), { recursive: true });
  // The runtime has a folder of its own there, with a lock file.
  const entriesInUse = after.processes.reduce((sum, { kind }) => sum + (ENTRIES_OF[kind] ?? 0), 2);

  for (const [kind, early, late] of pairs) {
    const counts = `${early.descriptors.length}, then ${late.descriptors.length} descriptors`;
    console.log(`${kind}: ${early.megabytes}, then ${late.megabytes} MB; ${counts}.`);
  }

  const each = (check) => pairs.flatMap(([kind, early, late]) => check(early, late).map((text) => `${kind}: ${text}`));
  return {
    "answers": answers,
    "the same templates": each((early, late) => early.pid === late.pid ? [] : ["It was replaced."]),
    "processes at rest": surplusProcesses(after.processes),
    "descriptors": each((early, late) => surplusDescriptors(early.descriptors, late.descriptors)),
    "memory": each((early, late) => late.megabytes > MAX_GROWTH * early.megabytes ? ["It grew."] : []),
    "pipes": pipes.length === entriesInUse ? [] : [`The folder has ${pipes.length} entries, not ${entriesInUse}.`],
  };
}
