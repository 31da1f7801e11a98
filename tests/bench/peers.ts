/** Other runtimes on Talaria's workloads. Talaria is the baseline, so a ratio under 1 is a win for the peer. */

import { equal } from "node:assert/strict";
import { testRuntime } from "../support/runtime.ts";
import { echo } from "../support/tools.ts";
import { PEERS } from "./peers/catalog.ts";
import { install } from "./peers/install.ts";
import { startDriver } from "./peers/start_driver.ts";
import { inTurns, mean, succeeded, warmed } from "./timing.ts";
import { CLEAN_PYTHON, READ_FILES, SMALL_FILES } from "./workloads.ts";

const ROUNDS = 3;

/** Some peers return a failure instead of raising it, so each reply is checked. */
const checkedCalls = (calls, tool, args, check) => ({
  calls,
  script: `for n in range(${calls}):\n    assert _call_tool("${tool}", ${args})${check}`,
});

const WORKLOADS = [
  { work: "Clean Python run", script: CLEAN_PYTHON, repeats: 300, prints: '{"n": 1}' },
  {
    work: "Clean Python run, reuse on",
    script: CLEAN_PYTHON,
    repeats: 1000,
    prints: '{"n": 1}',
    reuse: true,
    beats: "pyeryx",
  },
  { work: "One blocking call", ...checkedCalls(3000, "echo", '{"n": n}', '["n"] == n') },
  { work: "Script that reads 200 files", script: READ_FILES, repeats: 5, beats: "pydantic-monty" },
  {
    work: "One terminal call",
    ...checkedCalls(100, "terminal", '{"command": "true"}', '["exit_code"] == 0'),
    terminal: true,
  },
];

async function assertRunsAreClean({ peer, run }) {
  await run("left_over = 1");

  const { output } = await run("try:\n    left_over\nexcept NameError:\n    print('clean')");
  equal(output.trim(), "clean", `${peer.name} kept a global from one run to the next.`);
}

async function* compare(talaria, drivers, { work, script, repeats = 1, calls = 1, prints = "", beats }) {
  async function timePeer({ run }) {
    const { ms, output } = await run(script, repeats);
    equal(output.trim(), prints);
    return ms;
  }

  const [ours, ...theirs] = await inTurns(
    ROUNDS,
    () => mean(repeats, () => succeeded(talaria.python(script))),
    ...drivers.map((driver) => () => timePeer(driver)),
  );
  const baseline = { name: "Talaria", value: ours / calls };

  for (const [index, { peer }] of drivers.entries()) {
    yield {
      work: `${work}, ${peer.name} ${peer.version}`,
      value: theirs[index] / calls,
      unit: "ms",
      baseline,
      atLeast: peer.name === beats ? 1 : undefined,
    };
  }
}

export async function* peers() {
  await using talaria = await warmed(await testRuntime({ tools: [echo], files: SMALL_FILES }));
  await using reusing = await testRuntime({ config: { sandbox: { reuse: true } } });
  await using stack = new AsyncDisposableStack();
  const drivers = [];

  for (const peer of PEERS) {
    const python = await install(peer).catch((error) => {
      console.error(`SKIPPED ${peer.name} ${peer.version}, which could not be installed. ${error.message}`);
    });
    if (python === undefined) continue;

    const driver = stack.use(await startDriver(peer, python, talaria.workspace));
    await assertRunsAreClean(driver);
    drivers.push(driver);
  }

  for (const workload of WORKLOADS) {
    const able = drivers.filter(({ peer }) => peer.hasTerminal ? !workload.reuse : !workload.terminal);
    if (able.length > 0) yield* compare(workload.reuse ? reusing : talaria, able, workload);
  }
}
