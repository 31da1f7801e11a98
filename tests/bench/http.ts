/** The server under load, and the journal at size. */

import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { testCli } from "../support/cli.ts";
import { testRuntime } from "../support/runtime.ts";
import { testServer } from "../support/server.ts";
import { residentSize } from "./memory_use.ts";
import { inTurns, mean, milliseconds } from "./timing.ts";
import { CLEAN_PYTHON } from "./workloads.ts";

const RUNS = 2000;
const CLIENTS = 64;
const ROUNDS = 5;
const DOUBLE = `${CLEAN_PYTHON}\ninputs["n"] * 2`;

/** Runs a second, with every answer checked. */
async function throughput(run) {
  let next = 0;

  async function client() {
    for (let n = next++; n < RUNS; n = next++) {
      const { result } = await run(DOUBLE, { inputs: { n } });
      if (result !== n * 2) throw new Error(`Run ${n} answered ${result}.`);
    }
  }
  return RUNS * 1000 / await milliseconds(() => Promise.all(Array.from({ length: CLIENTS }, client)));
}

/** Processes are reused, because forking would hide what the server itself costs. */
export async function* load() {
  await using t = await testRuntime({ config: { sandbox: { reuse: true } } });
  await using cli = await testCli({ sandbox: "reuse: true" });
  const api = await cli.serve();

  const [library, http] = await inTurns(ROUNDS, () => throughput(t.python), () => throughput(api.python));

  using store = new DatabaseSync(join(cli.home, "store.db"));
  const { kept } = store.prepare("SELECT count(*) AS kept FROM runs WHERE status = 'success'").get();
  if (kept !== RUNS * (ROUNDS + 1)) throw new Error(`The journal has only ${kept} of the runs.`);

  yield {
    work: "2,000 runs from 64 HTTP clients",
    value: http,
    unit: "runs/s",
    baseline: { name: "library", value: library },
    atLeast: 0.7,
  };

  // V8 has sized its heap by now. The resident size still rises and falls with each collection, so peaks are compared.
  const sizes = [];
  for (let batch = 0; batch < 12; batch++) {
    await throughput((_code, options) => api.js("inputs.n * 2", options));
    sizes.push(residentSize(api.server.pid));
  }
  const baseline = { name: "over the 12,000 before", value: Math.max(...sizes.slice(0, 6)) };
  yield {
    work: "Server's peak over 12,000 runs",
    value: Math.max(...sizes.slice(6)),
    unit: "MB",
    baseline,
    atMost: 1.1,
  };
}

async function serverWith(count) {
  const s = await testServer();
  await s.js("1");

  using store = new DatabaseSync(join(s.home, "store.db"));
  store.exec(`
    WITH RECURSIVE copies (n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM copies WHERE n < ${count})
    INSERT INTO runs (id, kind, owner, title, language, status, created_at, updated_at, metadata)
    SELECT 'copy-' || n, kind, owner, 'rows = tools.read_file(path="report-' || n || '.csv")', language,
      iif(n < 60, 'error', status), created_at, updated_at, json_object('age', iif(n < 60, 'old', 'new'))
    FROM copies, runs`);
  return s;
}

export async function* listing() {
  await using small = await serverWith(1000);
  await using large = await serverWith(100_000);

  const queries = {
    "Listing": "",
    "Listing the oldest, by status,": "?status=error",
    "Listing the oldest, by metadata,": "?metadata.age=old",
  };
  for (const [work, query] of Object.entries(queries)) {
    const [few, many] = await inTurns(
      ROUNDS,
      ...[small, large].map((s) => () => mean(200, () => s.get(`/v1/runs${query}`))),
    );
    yield {
      work: `${work} with 100,000 runs stored`,
      value: many,
      unit: "ms",
      baseline: { name: "with 1,000", value: few },
      atMost: 1.25,
    };
  }

  const [listed, searched] = await inTurns(
    ROUNDS,
    ...["", "?search=nowhere"].map((query) => () => mean(10, () => large.get(`/v1/runs${query}`))),
  );
  yield {
    work: "A search of 100,000 runs that finds none",
    value: searched,
    unit: "ms",
    baseline: { name: "listing", value: listed },
  };
}
