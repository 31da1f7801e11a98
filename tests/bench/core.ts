/** The speed of runs, calls and start-up. Each row is `{ work, value, unit, baseline?, atMost? }`. */

import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { testCli } from "../support/cli.ts";
import { descendantsOf } from "../support/processes.ts";
import { testRuntime } from "../support/runtime.ts";
import { echo, slow } from "../support/tools.ts";
import { residentSize } from "./memory_use.ts";
import { inTurns, mean, milliseconds, PYTHON, spawn, startPython, succeeded, warmed } from "./timing.ts";
import {
  CLEAN_JAVASCRIPT,
  CLEAN_PYTHON,
  OPEN_FILES,
  POOLED_CALLS,
  pythonCalls,
  READ_FILES,
  SMALL_FILES,
} from "./workloads.ts";

const ROUNDS = 5;
const here = (name) => join(import.meta.dirname, name);

const runtimeWith = ({ sandbox, ...options } = {}) => testRuntime({ tools: [echo], ...options, config: { sandbox } });

export async function* runs() {
  await using t = await runtimeWith();
  await using withFiles = await warmed(await runtimeWith({ files: SMALL_FILES }));
  await using reusing = await runtimeWith({ sandbox: { reuse: true } });
  const cleanPython = () => succeeded(t.python(CLEAN_PYTHON));
  const cleanJavaScript = () => succeeded(t.js(CLEAN_JAVASCRIPT));

  const [p, python, javascript, reusedPython, reusedJavaScript, files] = await inTurns(
    ROUNDS,
    startPython,
    () => mean(300, cleanPython),
    () => mean(300, cleanJavaScript),
    () => mean(1000, () => succeeded(reusing.python(CLEAN_PYTHON))),
    () => mean(1000, () => succeeded(reusing.js(CLEAN_JAVASCRIPT))),
    () => mean(5, () => succeeded(withFiles.python(READ_FILES))),
  );
  const row = (work, value, atMost, P = p) => ({ work, value, unit: "ms", baseline: { name: "P", value: P }, atMost });

  yield row("Clean Python run, back to back", python, 1 / 3);
  yield row("Clean JavaScript run, back to back", javascript, 1 / 3);
  yield row("Clean Python run, reuse on", reusedPython, 1 / 16);
  yield row("Clean JavaScript run, reuse on", reusedJavaScript, 1 / 16);
  yield row("Script that reads 200 files", files, 2);

  const afterASecond = (run) => () => sleep(1000).then(() => milliseconds(run));
  const [laterP, lonePython, loneJavaScript] = await inTurns(
    3 * ROUNDS,
    startPython,
    afterASecond(cleanPython),
    afterASecond(cleanJavaScript),
  );
  yield row("Clean Python run, a second apart", lonePython, 1 / 8, laterP);
  yield row("Clean JavaScript run, a second apart", loneJavaScript, 1 / 8, laterP);
}

export async function* calls() {
  await using t = await warmed(await runtimeWith(), ["python", "js"]);
  const each = async (count, run) => await milliseconds(() => succeeded(run(count))) / count;

  const [line, python, javascript] = await inTurns(
    ROUNDS,
    async () => Number(await spawn(PYTHON, [here("round_trip.py")])),
    () => each(5000, (count) => t.python(pythonCalls(count, "echo", '{"n": n}'))),
    () => each(5000, (count) => t.js(`for (let n = 0; n < ${count}; n++) await _call_tool("echo", { n })`)),
  );
  const roundTrip = { name: "JSON line round trip", value: line };
  yield { work: "One blocking call, Python", value: python, unit: "ms", baseline: roundTrip, atMost: 2 };
  yield { work: "One awaited call, JavaScript", value: javascript, unit: "ms", baseline: roundTrip, atMost: 2 };

  // In a repository, each command is also followed by a check of git's files.
  await spawn("git", ["init", "--quiet", t.workspace]);

  const [bash, plain, stateful] = await inTurns(
    ROUNDS,
    () => mean(100, () => spawn("bash", ["-c", "true"])),
    () => each(100, (count) => t.python(pythonCalls(count, "terminal", '{"cmd": "true"}'))),
    () => each(100, (count) => t.python(pythonCalls(count, "terminal", '{"cmd": f"export N={n}"}'))),
  );
  const baseline = { name: "bash -c true", value: bash };
  yield { work: "One terminal call", value: plain, unit: "ms", baseline, atMost: 3 };
  yield { work: "One terminal call that changes the shell's state", value: stateful, unit: "ms", baseline, atMost: 3 };
}

export async function* scripts() {
  const many = Object.fromEntries(Array.from({ length: 100_000 }, (_, n) => [`many/${n % 100}/${n}`, ""]));
  await using t = await warmed(await runtimeWith({ files: SMALL_FILES, tools: [slow] }));
  await using crowded = await runtimeWith({ files: many });

  const [tool, open, pooled, few, lots] = await inTurns(
    ROUNDS,
    () => mean(5, () => succeeded(t.python(READ_FILES))),
    () => mean(5, () => succeeded(t.python(OPEN_FILES))),
    () => milliseconds(() => succeeded(t.python(POOLED_CALLS))),
    () => mean(300, () => succeeded(t.python(CLEAN_PYTHON))),
    () => mean(300, () => succeeded(crowded.python(CLEAN_PYTHON))),
  );

  yield {
    work: "200 files through open()",
    value: open,
    unit: "ms",
    baseline: { name: "read_file", value: tool },
    atMost: 2,
  };
  yield {
    work: "Clean run beside 100,000 files",
    value: lots,
    unit: "ms",
    baseline: { name: "beside 200", value: few },
    atMost: 1.1,
  };
  yield {
    work: "Eight 200 ms calls from a thread pool",
    value: pooled,
    unit: "ms",
    baseline: { name: "one call", value: 200 },
    atMost: 2,
  };
}

export async function* startUp() {
  await using cli = await testCli({ files: { "clean.py": CLEAN_PYTHON } });

  const [pyodide, talaria] = await inTurns(
    ROUNDS,
    () => milliseconds(() => spawn(Deno.execPath(), ["run", "-A", here("load_pyodide.ts")])),
    () =>
      milliseconds(async () => {
        const { code, stderr } = await cli.run(["run", "clean.py"]);
        if (code !== 0) throw new Error(stderr);
      }),
  );
  const baseline = { name: "loadPyodide() process", value: pyodide };
  yield { work: "talaria run, as a new process", value: talaria, unit: "ms", baseline, atMost: 0.15 };
}

export async function* memory() {
  await using t = await runtimeWith({ sandbox: { reuse: true } });

  async function after(count) {
    await mean(count, () => succeeded(t.python(`${CLEAN_PYTHON}\n_call_tool("echo", {})`)));
    const { pid } = (await descendantsOf(Deno.pid)).findLast(({ command }) => command.includes("guest/python"));

    // The host's resident size mostly shows how large V8 has made its nursery. A leak would show in what is live.
    gc();
    const { heapUsed, external } = Deno.memoryUsage();
    return { pid, "Reused Python process": residentSize(pid), "Host's live heap": (heapUsed + external) / 1e6 };
  }

  const early = await after(2000);
  const late = await after(10_000);
  if (late.pid !== early.pid) throw new Error("The process was replaced, so its growth is unknown.");

  yield {
    work: "Reused Python process",
    value: late["Reused Python process"],
    unit: "MB",
    baseline: { name: "limit", value: 250 },
    atMost: 1,
  };
  for (const side of ["Reused Python process", "Host's live heap"]) {
    const baseline = { name: "before them", value: early[side] };
    yield { work: `${side} after 10,000 more runs`, value: late[side], unit: "MB", baseline, atMost: 1.1 };
  }
}
