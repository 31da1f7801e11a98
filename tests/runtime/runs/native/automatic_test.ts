import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { testRuntime, writeFiles } from "../../../support/runtime.ts";
import { apiClient, testServer } from "../../../support/server.ts";
import { suite } from "../../../support/suite.ts";

/** This chooses the native engine, and needs no package. */
const MOVES = "if False: ProcessPoolExecutor()\n";
const FILES = { "private/a.csv": "a,b\n" };

let t, questions, answer;
const approve = ({ reason }) => (questions.push(reason), answer);

const test = suite(
  "a script that has moved to the native engine",
  async () => {
    const approval = { always_deny: ["^git push", "^(sudo|curl) "], require_confirmation: ["^mcp_"] };
    return t = await testRuntime({ approve, toolsets: ["file", "terminal"], config: { approval } });
  },
  { beforeEach: () => [questions, answer] = [[], "deny"] },
);

test("needs approval to remove a tree that it did not make, as in the sandbox", async () => {
  await writeFiles(t.workspace, { "old/deep/a": "" });
  const own = `${MOVES}import os, shutil, tempfile
os.makedirs("made/deep"), open("made/deep/a", "w").close(), shutil.rmtree("made"), shutil.rmtree("absent", True)
with tempfile.TemporaryDirectory() as folder: pass`;
  const made = await t.python(own);
  assert.deepEqual([made.engine, made.error, questions], ["native", null, []]);

  const code = `${MOVES}import os, shutil\nos.renames("old", "new/old")\nshutil.rmtree("new")`;
  assert.match((await t.python(code)).error, /PermissionError: .*rm -r .*Approval was refused/);
  assert.ok(existsSync(join(t.workspace, "new/old/deep/a")));

  answer = "once";
  const removed = await t.python(`${MOVES}import shutil\nshutil.rmtree("new")`);
  assert.deepEqual([removed.files_changed, questions.length], [[{ path: "new/old/deep/a", change: "deleted" }], 2]);
});

test("cannot use an HTTP client without the web toolset", async () => {
  const { engine, error } = await t.python(`${MOVES}import urllib.request as r\nr.urlopen("http://site.invalid/")`);
  assert.equal(engine, "native");
  assert.match(error, /http_request is not enabled/);
});

test("has the secrets of a .env file masked, even if it removes the file", async () => {
  await writeFiles(t.workspace, { "node_modules/app/.env": "API_TOKEN=k8Jq2mXw9Lp4Zr7T\n" });
  const { run_id } = await t.python(`${MOVES}import os
value = open("node_modules/app/.env").read().split("=")[1]
os.remove("node_modules/app/.env"), print(value, end=""), display(value, mime_type="text/plain")`);

  const { engine, output, displays: [{ data }] } = t.runtime.runs.get(run_id);
  assert.deepEqual([engine, output, atob(data)], ["native", "[secret API_TOKEN]\n", "[secret API_TOKEN]\n"]);
});

Deno.test("a script does not move to where a deny rule about files would not hold", async () => {
  await using own = await testRuntime({
    files: FILES,
    config: { approval: { always_deny: ["^read_file .*private/"] } },
  });

  const { engine, error } = await own.python(`${MOVES}open("private/a.csv").read()`);
  assert.equal(engine, "wasm");
  assert.match(error, /PermissionError[^]*always_deny/);
});

Deno.test("a script asks before it moves to where a rule that asks about files would not hold", async () => {
  const config = { approval: { require_confirmation: ["^write_file"] } };
  await using own = await testRuntime({ approve, config });
  const write = () => own.python(`${MOVES}open("made", "w").close()`);

  [questions, answer] = [[], "deny"];
  assert.deepEqual([(await write()).error_code, existsSync(join(own.workspace, "made"))], ["denied", false]);
  assert.match(questions[0], /native engine.* `\^write_file` in approval.require_confirmation/);

  answer = "once";
  assert.deepEqual([(await write()).files_changed, questions.length], [[{ path: "made", change: "created" }], 2]);
});

Deno.test("a token's script that has moved has its own session, and a record of its own files", async () => {
  const tokens = { bot: { token: "bot-token", toolsets: ["file", "terminal"] } };
  await using server = await testServer({ config: { server: { tokens } } });
  await server.python(`${MOVES}mine = 1`, { session: "s" });

  const code = `${MOVES}open("made", "w").close()\n"mine" in dir()`;
  const { engine, result, files_changed } = await apiClient(server.url, "bot-token").python(code, { session: "s" });
  assert.deepEqual([engine, result, files_changed], ["native", false, [{ path: "made", change: "created" }]]);
});
