/** The soak: `deno task soak [--minutes N] [--seed S] [--sabotage] [--limits] [--forks N]`. It needs Linux. See docs/reliability.md. */

import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { dice } from "./dice.ts";
import { Killer } from "./killer.ts";
import {
  growth,
  peaksByThird,
  privateFiles,
  surplusDescriptors,
  surplusProcesses,
  survivors,
  temporaryFiles,
} from "./leaks.ts";
import { limitsUnderCap } from "./limits_under_cap.ts";
import { Load } from "./load.ts";
import { manyForks } from "./many_forks.ts";
import { descriptorsOf, processOf } from "./process_tree.ts";
import { startSite } from "./site.ts";

const SETTLE_MS = 3000;

/** In a shorter soak, V8 is still sizing its heap. */
const MINUTES_TO_JUDGE_MEMORY = 8;

const { values: { minutes, seed, sabotage, limits, forks } } = parseArgs({
  options: {
    minutes: { type: "string", default: "10" },
    seed: { type: "string", default: String(Date.now()) },
    forks: { type: "string" },
    limits: { type: "boolean", default: false },
    sabotage: { type: "boolean", default: false },
  },
});
if (!(Number(minutes) > 0)) throw new Error("--minutes takes a positive number.");

const checks = limits ? await limitsUnderCap() : forks ? await manyForks(Number(forks)) : await soak();

for (const [name, breaches] of Object.entries(checks)) {
  console.log(breaches.length === 0 ? `ok      ${name}` : `BREACH  ${name} (${breaches.length})`);
  for (const breach of breaches.slice(0, 5)) console.log(`          ${breach.slice(0, 3000)}`);
}
Deno.exit(Object.values(checks).flat().length === 0 ? 0 : 1);

async function soak() {
  console.log(`Soaking for ${minutes} minutes with seed ${seed}.`);
  await using site = await startSite({ sabotage });
  const { pid } = site.server;
  const killer = new Killer(pid);
  const load = new Load(site, killer);

  await load.tryEach();
  const before = await descriptorsWithoutWorkers(pid, killer);
  const privateBefore = privateFiles();
  killer.kills = [];

  const sizes = [];
  const sampler = setInterval(() => sizes.push(processOf(pid)?.bytes ?? 0), 250);
  const until = performance.now() + minutes * 60_000;
  const working = Promise.allSettled([
    load.run(seed, until),
    killer.prowl(dice(seed, "killer"), until, () => load.count),
  ]);
  const outcome = await Promise.race([working, site.server.status]);
  clearInterval(sampler);

  if (!Array.isArray(outcome)) return { "the server stays up": [`${JSON.stringify(outcome)}\n${await site.log}`] };
  for (const { reason } of outcome) if (reason) throw reason;

  console.table(load.tally);
  const kills = Object.entries(Object.groupBy(killer.kills, ({ kind }) => kind));
  console.log(`Killed: ${kills.map(([kind, { length }]) => `${length} ${kind}`).join(", ")}.`);
  console.log(`The server's peak in each third: ${peaksByThird(sizes).join(", ")} MB.`);

  if (sabotage) site.server.kill("SIGUSR2");
  await sleep(SETTLE_MS);
  const atRest = killer.look();
  const files = temporaryFiles(site, privateBefore);
  const after = await descriptorsWithoutWorkers(pid, killer);
  const { breaches, count, firings } = await load.effects.audit(site.workspace);

  const held = (targets) => targets.filter((target) => target !== "connection").length;
  console.log(`Effects: ${count}, of which ${firings} scheduled. Descriptors: ${held(before)}, then ${held(after)}.`);

  const exit = await stop(site);
  const judgesMemory = sabotage || minutes >= MINUTES_TO_JUDGE_MEMORY;
  if (!judgesMemory) console.log(`Memory is judged only in a soak of ${MINUTES_TO_JUDGE_MEMORY} minutes or more.`);

  return {
    "answers": load.breaches,
    "effects": breaches,
    "processes at rest": surplusProcesses(atRest),
    "processes after the end": survivors(site, killer.seen),
    "descriptors": surplusDescriptors(before, after),
    "temporary files": files,
    ...judgesMemory && { "memory": growth(sizes) },
    "clean exit": exit,
  };
}

/** Each worker holds some pipes, and their number varies, so they are ended before the count. */
async function descriptorsWithoutWorkers(pid, killer) {
  for (const process of killer.look()) {
    if (/^(python|javascript|files|spawner)/.test(process.kind)) killer.kill(process);
  }
  await sleep(SETTLE_MS);
  return descriptorsOf(pid);
}

async function stop({ server, log }) {
  server.kill("SIGTERM");
  const overdue = setTimeout(() => server.kill("SIGKILL"), 10_000);
  const { code } = await server.status;
  clearTimeout(overdue);
  await sleep(SETTLE_MS);

  const complaints = (await log).split("\n").filter((line) => /error|uncaught|warning/i.test(line));
  return code === 0 ? complaints : [`The server exited with ${code}.`, ...complaints];
}
