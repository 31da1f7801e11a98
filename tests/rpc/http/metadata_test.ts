import assert from "node:assert/strict";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { testCli } from "../../support/cli.ts";
import { apiClient, testServer } from "../../support/server.ts";
import { suite } from "../../support/suite.ts";

let s;
const test = suite("finding runs", async () => {
  const tokens = { guest: { token: "guest-token", toolsets: ["file"] } };
  return s = await testServer({ config: { server: { tokens } } });
});

const page = async (query) => (await s.get(`/v1/runs?${new URLSearchParams(query)}`)).body;
const titles = async (query) => (await page(query)).runs.map(({ title }) => title);

test("metadata is stored, shown and filtered by", async () => {
  const odd = JSON.parse('{"a.b \\"é\\"": "x&y=z", "__proto__": "", "team": "red"}');
  const { run_id } = await s.js("1", { metadata: odd });
  await s.js("2", { metadata: { team: "red", job: "7" } });
  await s.js("three", { metadata: { team: "red", job: "8" } });
  await s.js("4");
  await apiClient(s.url, "guest-token").js("5", { metadata: { team: "red" } });

  assert.deepEqual((await s.get(`/v1/runs/${run_id}`)).body.metadata, odd);
  assert.deepEqual((await page({ limit: 2 })).runs.map((run) => run.metadata), [{}, { team: "red", job: "8" }]);

  assert.deepEqual(await titles({ "metadata.team": "red" }), ["three", "2", "1"]);
  assert.deepEqual(await titles({ "metadata.team": "red", "metadata.job": "7" }), ["2"]);
  assert.deepEqual(await titles({ "metadata.team": "red", status: "error", search: "HRE" }), ["three"]);
  assert.deepEqual(await titles({ 'metadata.a.b "é"': "x&y=z", "metadata.__proto__": "" }), ["1"]);
  assert.deepEqual(await titles({ "metadata.team": "Red" }), []);

  const { next_cursor: cursor } = await page({ "metadata.team": "red", limit: 2 });
  assert.deepEqual(await titles({ "metadata.team": "red", cursor }), ["1"]);

  await s.request(`/v1/runs/${run_id}`, { method: "DELETE" });
  using store = new DatabaseSync(join(s.home, "store.db"));
  assert.equal(store.prepare("SELECT count(*) AS n FROM run_metadata").get().n, 5);
});

test("a query that gives one parameter two values is refused, since one of them would be ignored", async () => {
  const script = { method: "POST", headers: { "content-type": "text/javascript" }, body: "1" };
  const refused = [
    await s.get("/v1/runs?metadata.a=1&metadata.a=2"),
    await s.request("/v1/runs?toolsets=safe&toolsets=file", script),
  ];

  for (const { status, body } of refused) {
    assert.deepEqual([status, /two values/.test(body.error?.message)], [400, true]);
  }
  assert.equal((await s.get("/v1/runs?limit=1&limit=1")).status, 200);
});

test("a bare script and the library take it too, and models are not offered it", async () => {
  const headers = { "content-type": "text/javascript" };
  await s.request("/v1/runs?metadata.via=any", { method: "POST", headers, body: "'bare'" });
  await s.runtime.execute({ code: "'library'", language: "javascript", metadata: { via: "any" } });

  const { runs } = s.runtime.runs.list({ metadata: { via: "any" } });
  assert.deepEqual(runs.map(({ title }) => title), ["'library'", "'bare'"]);
  assert.ok(
    !("metadata" in s.runtime.toolSchemas().find(({ name }) => name === "execute_code").input_schema.properties),
  );
});

test("metadata that is not an object of short strings is refused", async () => {
  const many = Object.fromEntries(Array.from({ length: 51 }, (_, index) => [index, ""]));

  for (const metadata of [{ a: 1 }, ["a"], { "": "a" }, { a: "x".repeat(1001) }, { a: "\0" }, many]) {
    const { status, body } = await s.post("/v1/runs", { code: "1", metadata });
    assert.deepEqual([status, /metadata/.test(body.error.message)], [400, true]);
  }
});

test("search finds a part of a title, taken literally and in any case, or the start of an id", async () => {
  const { run_id } = await s.js("'Überweisung [50%] a_b*'");
  await s.js("'Uberweisung 500 axb'");

  for (const search of ["ÜBER", "überweisung [50%] a_b*", "0%", "a_b", run_id.slice(0, 8).toUpperCase(), run_id]) {
    assert.deepEqual([search, await titles({ search })], [search, ["'Überweisung [50%] a_b*'"]]);
  }
  for (const search of ["ü*b", "\\", run_id.slice(1), "\0"]) assert.deepEqual(await titles({ search }), []);
  assert.equal((await titles({ search: "weisung" })).length, 2);
});

Deno.test("the command line sets metadata and filters by it", async () => {
  await using cli = await testCli({ files: { "a.js": "1" } });
  await cli.run(["run", "a.js", "--metadata", "job=a=b", "--metadata", "team=red"]);

  const { stdout } = await cli.run(["runs", "list", "--json", "--metadata", "job=a=b", "--search", "1"]);
  assert.deepEqual(JSON.parse(stdout).map(({ metadata }) => metadata), [{ job: "a=b", team: "red" }]);
  assert.equal((await cli.run(["runs", "list", "--metadata", "job=a"])).stderr, "No run matches.\n");
});
