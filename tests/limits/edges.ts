/** Each stated limit, tried on both sides. `run` takes a request, and gives the run's result by some door. */

import assert from "node:assert/strict";
import { MIB } from "../../runtime/lib/limits.ts";
import { testServer } from "../support/server.ts";
import { echo, simpleTool } from "../support/tools.ts";

const text = simpleTool("text", ({ length }) => "x".repeat(length));
const size = simpleTool("size", ({ s }) => s.length);

const js = (code, more) => ({ code, language: "javascript", ...more });

function expectResult({ status, error, result }, expected) {
  assert.deepEqual({ status, error, result }, { status: "success", error: null, result: expected });
}

function expectRefusal({ error_code, error }, words) {
  assert.equal(error_code, "limit_exceeded", error ?? "It was not refused.");
  assert.match(error, words);
}

/** A server whose `doors` lead to one runtime. HTTP's refusal of a request is put in the shape of a result. */
export async function serverWithDoors(config) {
  const s = await testServer({ tools: [echo, text, size], config });

  async function http(request) {
    const { status, body } = await s.post("/v1/runs", request);
    if (status === 200) return body;

    assert.equal(status, 413);
    return { error_code: body.error.code, error: body.error.message };
  }
  return { ...s, doors: { library: (request) => s.runtime.execute(request), http } };
}

export const runTime = (seconds) => async (run) => {
  const waiting = (seconds) => run(js(`await new Promise((wake) => setTimeout(wake, ${seconds * 1000})); 1`));
  const [below, above] = await Promise.all([waiting(seconds * 0.99), waiting(seconds * 1.01)]);

  expectResult(below, 1);
  assert.deepEqual([above.status, above.error_code], ["timeout", "timeout"]);
};

export const toolCalls = (limit) => async (run) => {
  const calling = (count) =>
    run(js(`(await Promise.all(Array.from({ length: ${count} }, () => tools.echo()))).length`));
  expectResult(await calling(limit), limit);

  const above = await calling(limit + 1);
  expectRefusal(above, /max_tool_calls/);
  assert.equal(above.tool_calls_made, limit);
};

export const outputKept = async (run) => {
  const printing = (bytes) => run(js(`console.log("a" + "é".repeat(${MIB / 2 - 2}) + "z".repeat(${bytes - MIB + 2}))`));
  const bytesOf = ({ output }) => new TextEncoder().encode(output).length;

  const below = await printing(MIB);
  assert.deepEqual([below.truncated, bytesOf(below)], [false, MIB]);

  const above = await printing(MIB + 1);
  assert.deepEqual([above.status, above.truncated, bytesOf(above) <= MIB], ["success", true, true]);
  assert.match(above.output, /^aé+\n\[output truncated: \d+ bytes dropped\]\né+zzz\n$/);
};

/** A clean interpreter has some free memory of its own, which `aboveMb` must pass. */
export const memory = (belowMb, aboveMb) => async (run) => {
  const holders = [
    (mb) => ({ code: `import time\nkept = b"x" * (${mb} << 20)\ntime.sleep(0.1)\nlen(kept) >> 20` }),
    (mb) => js(`const kept = new Uint8Array(${mb} << 20).fill(1); kept.length >> 20`),
  ];
  for (const holding of holders) {
    expectResult(await run(holding(belowMb)), belowMb);
    expectRefusal(await run(holding(aboveMb)), /sandbox\.memory_mb/);
  }
};

export const scriptSize = async (run) => {
  const ofSize = (bytes) => run({ code: `1 # é${" ".repeat(bytes - 6)}` });

  expectResult(await ofSize(4 * MIB), 1);
  expectRefusal(await ofSize(4 * MIB + 1), /4 MiB/);
};

export const nesting = async (run) => {
  const nested = (depth) => JSON.parse(`${'{"a":'.repeat(depth)}1${"}".repeat(depth)}`);
  const inputs = nested(200);

  expectResult(await run(js("await tools.echo(inputs)", { inputs })), inputs);
  expectRefusal(await run(js("1", { inputs: nested(201) })), /200 levels/);
  expectRefusal(await run(js("await tools.echo({ a: inputs }); 1", { inputs })), /200 levels/);
  expectRefusal(await run(js("[inputs]", { inputs })), /200 levels/);
};

export const frameSize = async (run) => {
  const [below, above] = [64 * MIB - 1024, 64 * MIB + 2048];
  const carriers = [
    (length) => ({ code: 'len(inputs["s"])', inputs: { s: "x".repeat(length) } }),
    (length) => js("inputs.s.length", { inputs: { s: "x".repeat(length) } }),
    (length) => ({ code: `tools.size(s="x" * ${length})` }),
    (length) => js(`await tools.size({ s: "x".repeat(${length}) })`),
    (length) => ({ code: `len(tools.text(length=${length}))` }),
    (length) => js(`(await tools.text({ length: ${length} })).length`),
  ];
  for (const carrying of carriers) {
    expectResult(await run(carrying(below)), below);
    expectRefusal(await run(carrying(above)), /64 MiB/);
  }

  for (const returning of [(length) => ({ code: `"x" * ${length}` }), (length) => js(`"x".repeat(${length})`)]) {
    const { error, result } = await run(returning(below));
    assert.deepEqual([error, result?.length], [null, below]);
    expectRefusal(await run(returning(above)), /64 MiB/);
  }
};
