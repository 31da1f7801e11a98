import assert from "node:assert/strict";
import { testServer } from "../../support/server.ts";

Deno.test("the API explains the mistakes of a new client", async (t) => {
  await using api = await testServer();
  const messageOf = async (answer) => (await answer).body.error.message;
  const raw = (type, body) => api.request("/v1/runs", { method: "POST", headers: { "content-type": type }, body });

  await t.step("a script without its content type, or without its line ends", async () => {
    assert.match(await messageOf(raw("application/x-www-form-urlencoded", "import csv")), /text\/x-python/);
    assert.match(await messageOf(raw("application/octet-stream", "import csv")), /text\/x-python/);
    assert.match(await messageOf(raw("text/x-python", "# job.pyprint(1)")), /--data-binary/);
    assert.equal((await raw("text/javascript", "// job.js\n1")).body.result, 1);
  });

  await t.step("a token without Bearer, and Bearer without a token", async () => {
    for (const authorization of [api.token, "Bearer "]) {
      assert.equal(await messageOf(api.get("/v1/runs", { authorization })), "Send Authorization: Bearer <token>.");
    }
  });

  await t.step("a path or a method that is nearly right", async () => {
    for (const path of ["/runs", "/v1/runs/", "/api/v1/runs"]) {
      assert.equal(await messageOf(api.get(path)), `There is no GET ${path}. Did you mean /v1/runs?`);
    }
    assert.match(await messageOf(api.get("/v1/tools/read_file")), /It takes POST\./);
  });

  await t.step("an approval takes three requests, and no polling", async () => {
    const code = "await tools.terminal({ cmd: 'rm -rf old' }); await new Promise((go) => setTimeout(go, 100)); 7";
    const { run_id, approvals } = await api.js(code);
    assert.deepEqual(approvals, await api.approvals());

    assert.match(await messageOf(api.post(`/v1/approvals/${run_id}`, { decision: "once" })), /the id of a run/);
    await api.post(`/v1/approvals/${approvals[0].id}`, { decision: "once" });

    const { status, result } = (await api.get(`/v1/runs/${run_id}?wait=true`)).body;
    assert.deepEqual([status, result], ["success", 7]);
  });
});
