import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { jsonLines } from "../support/agent.ts";
import { testCli } from "../support/cli.ts";
import { descendantsOf } from "../support/processes.ts";
import { spawn } from "./timing.ts";

const LATENCY_MS = 100;
const AT_ONCE = 32;
const MODEL_CALLS_PER_ROW = 2;

/** In a process of its own, as a real one is. */
async function slowModel(milliseconds) {
  const args = ["run", "-A", join(import.meta.dirname, "slow_model.ts"), String(milliseconds)];
  const child = new Deno.Command(Deno.execPath(), { args, stdin: "piped", stdout: "piped" }).spawn();
  const { value } = await child.stdout.getReader().read();
  return { url: new TextDecoder().decode(value).trim(), [Symbol.asyncDispose]: () => child[Symbol.asyncDispose]() };
}

/** A whole `talaria batch`, as a new process, watched from outside. */
async function runBatch(count, { url }, sandbox) {
  const rows = Array.from({ length: count }, (_, n) => ({ prompt: `Count ${n}`, files: { "data.txt": "a b c" } }));
  await using cli = await testCli({ files: { "rows.jsonl": jsonLines(rows) }, sandbox });
  await cli.run(["run", "-"], "1");

  const began = performance.now();
  const flags = ["--out", "out", "--model", "slow", "--base-url", url, "--concurrency", String(AT_ONCE), "--json"];
  const running = cli.start(["batch", "rows.jsonl", ...flags]);
  const ended = running.ended().then(({ stdout }) => ({ stdout, seconds: (performance.now() - began) / 1000 }));

  let processes = 0;
  let peak = 0;
  while (!await Promise.race([ended, sleep(1000)])) {
    const kilobytes = await spawn("ps", ["-o", "rss=", "-p", String(running.pid)]).catch(() => 0);
    peak = Math.max(peak, Number(kilobytes) / 1024);
    processes = Math.max(processes, (await descendantsOf(running.pid)).length);
  }

  const { stdout, seconds } = await ended;
  const { tool_statistics } = JSON.parse(await Deno.readTextFile(join(cli.workspace, "out", "statistics.json")));
  if (tool_statistics.execute_code.success !== count) throw new Error(`Some rows failed: ${stdout}`);
  return { rate: count / seconds, peak, processes };
}

/** The same number of requests at the same concurrency, and nothing else. */
async function modelAlone(count, { url }) {
  const body = JSON.stringify({ messages: [{ role: "user", content: "Count" }] });
  const began = performance.now();

  await Promise.all(Array.from({ length: AT_ONCE }, async () => {
    for (let call = 0; call < count * MODEL_CALLS_PER_ROW / AT_ONCE; call++) {
      await (await fetch(`${url}/chat/completions`, { method: "POST", body })).text();
    }
  }));
  return count / (performance.now() - began) * 1000;
}

export async function* batch() {
  await using model = await slowModel(LATENCY_MS);
  const alone = await modelAlone(640, model);
  const few = await runBatch(2000, model);
  const many = await runBatch(20_000, model);
  const reusing = await runBatch(20_000, model, "reuse: true");

  const rate = { unit: "rows/s", baseline: { name: `a ${LATENCY_MS} ms model alone`, value: alone } };
  yield { work: "Batch of 2,000 rows, one script each", value: few.rate, ...rate };
  yield { work: "Batch of 20,000 rows", value: many.rate, ...rate, atLeast: 0.5 };
  yield { work: "The same, reuse on", value: reusing.rate, ...rate, atLeast: 0.87 };

  const against = (value) => ({ name: "2,000 rows", value });
  yield {
    work: "Peak memory of the host, 20,000 rows",
    value: many.peak,
    unit: "MB",
    baseline: against(few.peak),
    atMost: 1.15,
  };
  yield {
    work: "Most processes at once, 20,000 rows",
    value: many.processes,
    unit: "",
    baseline: against(few.processes),
    atMost: 2,
  };
}
