import assert from "node:assert/strict";
import { settlesWithin } from "../../../runtime/lib/async.ts";
import { apiClient, testServer } from "../../support/server.ts";
import { suite } from "../../support/suite.ts";
import { statusOn, workspaceClient } from "../../support/workspaces.ts";

const KIB = 1024;
const toolsets = ["file", "code_execution"];
const server = {
  max_disk_mb: 1,
  tokens: {
    busy: { token: "busy-token", toolsets, max_concurrent_runs: 2, max_disk_mb: 0 },
    small: { token: "small-token", toolsets, max_disk_mb: 0.5 },
    reader: { token: "reader-token", toolsets: ["safe"] },
  },
};

let s;
const test = suite("the limits of a token", async () => {
  return s = workspaceClient(
    await testServer({ config: { server, approval: { require_confirmation: ["ask-first"] } } }),
  );
});

const as = (name) => workspaceClient(apiClient(s.url, `${name}-token`));
const writes = (kib) => `require("fs").writeFileSync("big", new Uint8Array(${kib * KIB}))`;
const start = (api, more) => api.post("/v1/runs", { code: "1", language: "javascript", ...more });

function assertOverQuota({ status, body }, setting) {
  assert.deepEqual([status, body.error.code], [413, "limit_exceeded"]);
  assert.ok(body.error.message.includes(`(${setting})`), body.error.message);
}

test("runs beyond the limit get 429, however they are sent", async () => {
  const busy = as("busy");
  const code = `await tools.write_file({ path: "ask-first", content: "" })`;
  const body = { code, language: "javascript", files: {} };
  const send = (key) => busy.post("/v1/runs", body, { "idempotency-key": `key-${key}` });

  const responses = await Promise.all([0, 1, 2, 3, 4].map(send));
  assert.deepEqual(responses.map(({ status }) => status).sort(), [200, 200, 429, 429, 429]);
  assert.equal((await busy.ids()).length, 2);

  const refused = responses.find(({ status }) => status === 429);
  assert.match(refused.body.error.message, /2 runs at a time \(server\.tokens\.busy\.max_concurrent_runs\)/);
  assert.equal(refused.headers.get("retry-after"), "1");
  assert.equal((await busy.post("/v1/tools/execute_code", { code: "1" })).body.error_code, "limit_exceeded");
  assert.equal((await s.js("1")).result, 1);

  const accepted = responses.findIndex(({ status }) => status === 200);
  const { run_id } = (await send(accepted)).body;
  assert.equal(run_id, responses[accepted].body.run_id);

  await busy.post(`/v1/runs/${run_id}/cancel`);
  assert.equal((await send(5)).status, 200);
  assert.equal((await busy.post(`/v1/runs/${run_id}/resume`)).status, 429);
});

test("the quota covers uploads and files, and a replaced file counts once", async () => {
  const id = await s.create();
  for (const _ of [1, 2]) assert.equal((await s.upload(id, "a", new Uint8Array(1024 * KIB))).status, 200);
  assert.equal((await s.upload(id, "a", new Uint8Array(1000 * KIB))).status, 200);

  const more = new Uint8Array(30 * KIB);
  assertOverQuota(await s.upload(id, "b", more), "server.max_disk_mb");
  assertOverQuota(await s.upload(id, "b", ReadableStream.from([more])), "server.max_disk_mb");
  assertOverQuota(await start(s, { files: { b: { base64: more.toBase64() } } }), "server.max_disk_mb");
  assert.deepEqual([await s.ids(), await s.paths(id)], [[id], ["a"]]);

  await s.remove(id, "a");
  const both = await Promise.all(
    ["b", "c"].map((name) => s.upload(id, name, new Uint8Array(600 * KIB)).catch(() => ({}))),
  );
  assert.deepEqual([both.filter(({ status }) => status === 200).length, (await s.paths(id)).length], [1, 1]);
  await s.remove(id);
});

test("a client that sends all of its upload before it reads is told of the quota too", async () => {
  const id = await s.create();
  using connection = await s.sendHead(`PUT ${s.urlOf(id, "a")}`, "Transfer-Encoding: chunked");

  // This is more than the sockets' buffers hold.
  const chunks = Array(512).fill(new TextEncoder().encode(`10000\r\n${"x".repeat(64 * KIB)}\r\n`));
  const sending = ReadableStream.from(chunks).pipeTo(connection.writable, { preventClose: true, preventAbort: true });

  assert.ok(await settlesWithin(sending.catch(() => {}), 10_000), "The upload hangs.");
  assert.equal(await statusOn(connection), 413);
  await s.remove(id);
});

test("what a run wrote counts, until it is undone or deleted", async () => {
  const { run_id, workspace } = await s.js(writes(1100), { files: {} });

  assertOverQuota(await start(s), "server.max_disk_mb");
  assertOverQuota(await s.post("/v1/workspaces"), "server.max_disk_mb");
  assertOverQuota(await s.upload(workspace, "b", "x"), "server.max_disk_mb");
  assert.equal((await s.download(workspace, "big")).body.length, 1100 * KIB);

  await s.post(`/v1/runs/${run_id}/undo`);
  assert.equal((await s.js(writes(1100), { workspace })).status, "success");
  assertOverQuota(await start(s), "server.max_disk_mb");
  await s.remove(workspace);
  assert.equal((await start(s)).status, 200);
});

test("so does the folder that Talaria made for a token, which it can clear as default", async () => {
  const small = as("small");
  const setting = "server.tokens.small.max_disk_mb";

  for (const path of ["big", undefined]) {
    assert.equal((await small.js(writes(600))).status, "success");
    assertOverQuota(await start(small), setting);
    assertOverQuota(await small.post("/v1/tools/write_file", { path: "a", content: "" }), setting);

    assert.deepEqual(await small.paths("default"), ["big"]);
    assert.equal((await small.remove("default", path)).status, 200);
  }
  assert.equal((await start(small)).status, 200);

  assert.equal((await as("reader").remove("default")).status, 403);
  assert.equal((await s.remove("default")).status, 404);
});
