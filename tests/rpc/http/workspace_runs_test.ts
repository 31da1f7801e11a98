import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { createRuntime } from "../../../mod.ts";
import { descendantsOf, eventually } from "../../support/processes.ts";
import { SHARED_CACHE, testRuntime } from "../../support/runtime.ts";
import { apiClient, testServer, TOKEN } from "../../support/server.ts";
import { suite } from "../../support/suite.ts";
import { workspaceClient } from "../../support/workspaces.ts";

const config = {
  approval: { require_confirmation: ["ask-first"] },
  server: { tokens: { guest: { token: "guest-token", toolsets: ["file", "terminal"], approve: true } } },
};
const ASKS = `await tools.write_file({ path: "ask-first", content: "approved" })`;

let s;
const test = suite("runs in workspaces", async () => {
  return s = workspaceClient(await testServer({ config, files: { "main.txt": "main" } }));
});

const processesOf = async (name) => (await descendantsOf(Deno.pid)).filter(({ command }) => command.includes(name));

test("two jobs on one token keep their own files, and share a file process", async () => {
  const code =
    `const fs = require("fs"); fs.writeFileSync("out", fs.readFileSync("in", "utf8") + "!"); fs.readdirSync(".")`;
  const runs = await Promise.all(["a", "b", "c"].map((text) => s.js(code, { files: { in: text } })));

  for (const [index, { run_id, workspace, result, files_changed }] of runs.entries()) {
    assert.deepEqual([result.sort(), files_changed], [["in", "out"], [{ path: "out", change: "created" }]]);
    assert.equal((await s.download(workspace, "out")).body, `${"abc"[index]}!`);
    assert.equal((await s.get(`/v1/runs/${run_id}`)).body.workspace, workspace);
  }
  assert.equal((await processesOf("files/process/main.ts")).length, 1);
  assert.ok(!("workspace" in await s.js("1")));
  assert.equal((await s.post("/v1/runs", { code: "1", files: {}, workspace: runs[0].workspace })).status, 400);
});

test("neither a run nor its commands see another workspace", async () => {
  const guest = workspaceClient(apiClient(s.url, "guest-token"));
  const folders = [s.workspace];
  for (const api of [s, guest]) folders.push(await api.folderOf(await api.create({ files: { "main.txt": "main" } })));

  const code = `
    const fs = require("fs"), seen = [];
    const attempt = async (work) => { try { seen.push(await work()); } catch (error) { seen.push(error.code); } };
    for (const folder of inputs.folders) {
      await attempt(() => fs.readFileSync(folder + "/main.txt", "utf8"));
      await attempt(() => tools.read_file({ path: folder + "/main.txt" }));
      fs.writeFileSync("name", folder + "/main.txt");
      await attempt(async () => (await tools.terminal({ command: "cat $(cat name)" })).exit_code);
    }
    await attempt(() => fs.readdirSync(".."));
    await attempt(() => fs.rmdirSync(process.cwd() + ".tmp"));
    seen`;

  for (const api of [s, guest]) {
    const { result } = await api.js(code, { files: {}, inputs: { folders } });
    assert.deepEqual(result, [...folders.flatMap(() => ["EACCES", "denied", 1]), "EACCES", "EACCES"]);
  }
});

test("sessions, temporary files, diff, undo and atomic work there", async () => {
  const { workspace } = await s.python("n = 1", { files: { "a.txt": "one\n" }, session: "s" });
  const code = "import tempfile\ntempfile.mkstemp()\nopen('a.txt', 'w').write('two\\n')\nn";
  const { run_id, result } = await s.python(code, { workspace, session: "s" });
  assert.equal(result, 1);
  assert.match((await s.python("n", { files: {}, session: "s" })).error, /NameError/);

  assert.match((await s.get(`/v1/runs/${run_id}/diff`)).body.diff, /-one\n\+two/);
  assert.equal((await s.post(`/v1/runs/${run_id}/undo`)).status, 200);

  const fails = `await tools.terminal({ command: "rm a.txt; touch b.txt" }); throw new Error("no")`;
  assert.match((await s.js(fails, { workspace, atomic: true })).error, /Error: no/);
  assert.deepEqual([await s.paths(workspace), (await s.download(workspace, "a.txt")).body], [["a.txt"], "one\n"]);

  await s.remove(workspace);
  assert.equal((await s.post(`/v1/runs/${run_id}/undo`, { force: true })).status, 404);
  assert.match((await s.get(`/v1/runs/${run_id}/diff`)).body.diff, /-one\n\+two/);
});

test("commands and search use its own folders without asking", async () => {
  const code = `
    const path = require("os").tmpdir() + "/a";
    const { stdout } = await tools.terminal({ command: \`cp in \${path}; cp \${path} ~/b; cat ~/b \${process.cwd()}/in\` });
    [stdout, JSON.stringify(await tools.search_files({ pattern: "needle" })).includes("needle")]`;
  assert.deepEqual((await s.js(code, { files: { in: "needle" } })).result, ["needleneedle", true]);
});

test("the native engine works there, and its sandbox ends when it is idle", async () => {
  const code = "import sys\nopen('out', 'w').write(open('in').read())\nsys.platform";
  const { workspace, result, files_changed } = await s.python(code, { files: { in: "x" }, engine: "native" });
  assert.deepEqual([result, files_changed], [Deno.build.os, [{ path: "out", change: "created" }]]);

  assert.notEqual((await processesOf("spawner_main.ts")).length, 0);
  await eventually(async () => (await processesOf("spawner_main.ts")).length === 0, "the spawners have ended");
  assert.equal((await s.js(`(await tools.terminal({ command: "cat out" })).stdout`, { workspace })).result, "x");
});

test("contents stay out of the journal, and a repeat makes no second workspace", async () => {
  const before = (await s.ids()).length;
  const send = (text) =>
    s.post("/v1/runs", { code: "1", language: "javascript", files: { a: text } }, { "idempotency-key": "once" });

  const responses = [...await Promise.all([send("only-in-the-file"), send("only-in-the-file")])];
  responses.push(await send("only-in-the-file"));
  assert.equal(new Set(responses.map(({ body }) => `${body.run_id} ${body.workspace}`)).size, 1);
  assert.equal((await send("other")).status, 409);
  assert.equal((await s.ids()).length, before + 1);

  for (const name of ["store.db", "store.db-wal"]) {
    const { stdout } = await new Deno.Command("grep", { args: ["-c", "only-in-the-file", join(s.home, name)] })
      .output();
    assert.equal(new TextDecoder().decode(stdout), "0\n");
  }
});

test("a run there cannot schedule a job, which would outlive the workspace", async () => {
  const { error } = await s.js(`await tools.cronjob({ action: "list" })`, { files: {} });
  assert.match(error, /workspace that expires cannot see or schedule jobs/);
});

test("a workspace expires, but not while a run waits in it, whichever server looks", async () => {
  const options = { home: s.home, workspace: s.workspace, config: { ...config, sandbox: { cache_dir: SHARED_CACHE } } };
  const folder = await s.folderOf(await s.create());
  const orphan = join(dirname(folder), `ws_${"0".repeat(24)}`);
  await Deno.mkdir(orphan);

  let run, waiting;
  {
    await using first = await createRuntime(options);
    const api = apiClient((await first.serve({ port: 0 })).url);
    waiting = await s.create({ ttl_seconds: 2 });
    run = await api.js(ASKS, { workspace: waiting });
    assert.deepEqual([run.status, run.workspace], ["awaiting_approval", waiting]);
    const idle = await s.create({ ttl_seconds: 2 });

    await eventually(() => !existsSync(join(dirname(folder), idle)) && !existsSync(orphan), "both are removed");
    assert.equal((await s.get(`/v1/workspaces/${idle}/files`)).status, 404);
  }
  assert.equal((await s.remove(waiting)).status, 409);

  await s.post(`/v1/approvals/${run.approvals[0].id}`, { decision: "once" });
  const { body } = await s.get(`/v1/runs/${run.run_id}?wait=true`);
  assert.deepEqual([body.status, body.workspace], ["success", waiting]);
  assert.equal((await s.download(waiting, "ask-first")).body, "approved");
});

test("a run that waits for the caller's tool keeps its workspace, and sees what is uploaded meanwhile", async () => {
  const tools = [{ name: "fetch_report", description: "Uploads a report.", input_schema: { type: "object" } }];
  const code = `await tools.fetch_report({}); require("fs").readFileSync("report", "utf8")`;
  const { run_id, workspace, tool_calls } = await s.js(code, { files: {}, tools });

  assert.equal((await s.remove(workspace)).status, 409);
  await s.upload(workspace, "report", "late");
  const { body } = await s.post(`/v1/runs/${run_id}/tool_results`, {
    results: [{ id: tool_calls[0].id, output: null }],
  });
  assert.deepEqual([body.result, body.workspace], ["late", workspace]);
});

test("an interrupted run cannot be resumed once its workspace is gone", async () => {
  const { run_id, workspace } = await s.js(ASKS, { files: {} });
  await s.post(`/v1/runs/${run_id}/cancel`);
  await s.remove(workspace);

  const { status, body } = await s.post(`/v1/runs/${run_id}/resume`);
  assert.deepEqual([status, body.error.message], [
    409,
    "The run's workspace has been deleted, or has expired. Start a new run.",
  ]);
});

Deno.test("allow_paths does not open other workspaces to a created one", async () => {
  await using t = await testRuntime({ homeFiles: { ".env": `TALARIA_TOKEN=${TOKEN}` } });
  const approval = { allow_paths: { read: [dirname(t.home)] } };
  const config = { approval, sandbox: { cache_dir: SHARED_CACHE } };
  await using runtime = await createRuntime({ home: t.home, workspace: t.workspace, config });
  const api = workspaceClient(apiClient((await runtime.serve({ port: 0 })).url));

  const inputs = { path: join(await api.folderOf(await api.create({ files: { a: "" } })), "a") };
  assert.equal((await api.js("await tools.read_file(inputs)", { files: {}, inputs })).error_code, "denied");
});

Deno.test("on a remote backend, the error says that workspaces need the local one", async () => {
  await using remote = await testServer({ config: { terminal: { backend: "docker" } } });

  const { status, body } = await remote.post("/v1/workspaces");
  assert.equal(status, 424);
  assert.match(body.error.message, /need the local terminal backend, and this server's is docker/);
});
