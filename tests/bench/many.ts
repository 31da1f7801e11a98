/** Hundreds of runs and sessions at once, on a real server. */

import { setTimeout as sleep } from "node:timers/promises";
import { testCli } from "../support/cli.ts";
import { descendantsOf, eventually } from "../support/processes.ts";
import { treeSize } from "./memory_use.ts";
import { mean, milliseconds, startPython, succeeded } from "./timing.ts";

const SLEEPERS = 500;
const SESSIONS = 200;

const limit = (value) => ({ baseline: { name: "limit", value }, atMost: 1 });

export async function* many() {
  await using cli = await testCli();
  const api = await cli.serve();
  await mean(100, () => succeeded(api.python("1 + 1")));

  yield* sleepers(api);
  yield* sessions(api);
}

async function* sleepers(api) {
  const sleepAll = (seconds, options) =>
    Promise.all(Array.from({ length: SLEEPERS }, () => api.python(`import time\ntime.sleep(${seconds})`, options)));

  const total = await milliseconds(async () => await Promise.all((await sleepAll(5)).map(succeeded)));
  yield { work: "500 scripts that each sleep 5 s, over HTTP", value: total / 1000, unit: "s", ...limit(15) };

  // Measuring takes longer than 5 s, so it is done beside scripts that sleep until they are cancelled.
  const runs = await sleepAll(250, { wait: false });
  await eventually(async () => (await descendantsOf(api.server.pid)).length > SLEEPERS, "all of them have started");
  await sleep(1000);
  yield { work: "Memory of the server and all 500", value: await treeSize(api.server.pid), unit: "MB", ...limit(3000) };

  const baseline = { name: "P", value: await startPython() };
  const beside = await mean(20, () => succeeded(api.python("1 + 1")));
  yield { work: "1 + 1 beside them", value: beside, unit: "ms", baseline, atMost: 4 };

  await Promise.all(runs.map(({ run_id }) => api.post(`/v1/runs/${run_id}/cancel`)));
  await eventually(async () => (await descendantsOf(api.server.pid)).length < 10, "all of them have ended");
}

async function* sessions(api) {
  const before = await treeSize(api.server.pid);
  for (let n = 0; n < SESSIONS; n++) await succeeded(api.python(`import json\nkept = ${n}`, { session: `s${n}` }));
  const each = (await treeSize(api.server.pid) - before) / SESSIONS;

  for (let n = 0; n < SESSIONS; n++) {
    if ((await api.python("kept", { session: `s${n}` })).result !== n) throw new Error(`Session ${n} was lost.`);
  }
  yield { work: "Each of 200 idle sessions", value: each, unit: "MB", ...limit(8) };
}
