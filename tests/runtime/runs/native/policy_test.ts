import assert from "node:assert/strict";
import { join } from "node:path";
import { Policy } from "../../../../runtime/policy/policy.ts";
import { Rules } from "../../../../runtime/policy/rules.ts";
import { NATIVE_INTENT } from "../../../../runtime/runs/native/engine.ts";
import { approver, exists } from "../../../support/approver.ts";
import { testCli } from "../../../support/cli.ts";
import { eventually, isRunning } from "../../../support/processes.ts";
import { testRuntime } from "../../../support/runtime.ts";
import { testServer } from "../../../support/server.ts";

const MARK = { code: "open('ran', 'w').close()", engine: "native" };
/** A native script asks only where it would not be confined. */
const terminal = { local: { sandbox: false } };
const hasRun = ({ workspace }) => exists(join(workspace, "ran"));

/** The code of the error with which each way in refuses a script. */
async function refusalsOf(t, script) {
  const codeOf = ({ body }) => body.error_code ?? body.error?.code;

  return [
    (await t.runtime.execute(script)).error_code,
    await t.call("execute_code", script).catch(({ code }) => code),
    codeOf(await t.post("/v1/runs", script)),
    codeOf(await t.post("/v1/tools/execute_code", script)),
  ];
}

const REFUSALS = {
  "under safe": ["not_enabled", { toolsets: ["safe"] }],
  "without the terminal tool": ["not_enabled", { toolsets: ["file", "code_execution"] }],
  "against a deny rule": ["denied", { config: { approval: { always_deny: ['"engine":"native"'] } } }],
  "when the answer is no": ["denied", { approve: () => "deny", config: { terminal } }],
  "in another language": ["invalid_arguments", {}, { language: "javascript" }],
  "in a fence of another language": ["invalid_arguments", {}, { code: "```js\n1\n```" }],
};

for (const [when, [code, options, more]] of Object.entries(REFUSALS)) {
  Deno.test(`every way in refuses a native script ${when}`, async () => {
    await using t = await testServer({ approve: () => "once", ...options });

    assert.deepEqual(await refusalsOf(t, { ...MARK, ...more }), [code, code, code, code]);
    assert.equal(await hasRun(t), false);
  });
}

Deno.test("a native script asks once outside the sandbox, by whichever way it came", async () => {
  const { approve, asked } = approver("once");
  await using t = await testRuntime({ approve, config: { terminal, approval: { require_confirmation: ["native"] } } });
  const script = { code: "6 * 7", engine: "native" };

  assert.equal((await t.runtime.execute(script)).result, 42);
  assert.equal((await t.call("execute_code", script)).result, 42);

  assert.deepEqual(asked.map((request) => [request.tool, request.arguments]), Array(2).fill(["execute_code", script]));
  assert.match(asked[0].reason, /outside the sandbox/);
});

Deno.test("code that cannot be judged needs no approval on a contained site, where rules still hold", async () => {
  const protectedPaths = { home: "/home/me/.talaria", alsoPrivate: [], userHome: "/home/me", realPath: (path) => path };

  async function verdictOn(remote, rules, safe = false) {
    const policy = new Policy(new Rules(rules), { read: [], write: [] }, protectedPaths);
    const place = { workspace: "/project", machine: { remote }, enabled: { safe } };
    return (await policy.judge({ tool: "any", args: MARK, intent: NATIVE_INTENT }, place)).verdict;
  }

  assert.equal(await verdictOn({ isContained: false }), "ask");
  assert.equal(await verdictOn({ isContained: true }), "allow");
  assert.equal(await verdictOn({ isContained: true }, { confirm: ["native"] }), "ask");
  assert.equal(await verdictOn({ isContained: true }, { deny: ["native"] }), "deny");
  assert.equal(await verdictOn({ isContained: true }, { allow: ["^any"] }, true), "deny");
});

Deno.test("an answer of always covers that native script and no other", async () => {
  const { approve, asked } = approver("always", "deny");
  await using t = await testRuntime({ approve, config: { terminal } });

  await t.call("execute_code", MARK);
  assert.equal((await t.runtime.execute(MARK)).status, "success");
  assert.equal((await t.runtime.execute({ ...MARK, code: "2" })).error_code, "denied");
  assert.equal(asked.length, 2);
});

Deno.test("an allow rule lifts the question only if it matches from the start of the call", async () => {
  const always_allow = ["git status", '^execute_code \\{"code":"# trusted'];
  await using t = await testRuntime({ config: { terminal, approval: { always_allow } } });

  assert.equal((await t.python("# git status\n1", { engine: "native" })).error_code, "denied");
  assert.equal((await t.python("# trusted\n1", { engine: "native" })).result, 1);
});

Deno.test("over HTTP a native run waits to start, and keeps its process through a later question", async () => {
  await using t = await testServer({ config: { terminal, approval: { require_confirmation: ["^write_file"] } } });
  const code = "open('ran', 'a').write('once')\ntools.write_file(path='b', content='')\nopen('ran').read()";

  const { run_id, status } = await t.python(code, { engine: "native" });
  assert.deepEqual([status, await hasRun(t)], ["awaiting_approval", false]);

  for (const tool of ["execute_code", "write_file"]) {
    const question = await eventually(async () => (await t.approvals()).find((one) => one.tool === tool), "it asks");
    assert.equal((await t.post(`/v1/approvals/${question.id}`, { decision: "once" })).status, 200);
  }

  await eventually(() => t.runtime.runs.get(run_id).status === "success", "the run has ended");
  assert.equal(t.runtime.runs.get(run_id).result, "once");
  await assert.rejects(t.runtime.runs.replay(run_id), /native engine/);
});

Deno.test("after a crash a native run is interrupted, and cannot be resumed", async () => {
  await using cli = await testCli({ files: { "a.py": "import os, time\nprint(os.getpid())\ntime.sleep(600)" } });

  const running = cli.start(["run", "a.py", "--engine", "native", "--yes"]);
  const pid = Number(await running.sees("\n"));
  running.kill("SIGKILL");
  await running.ended();
  await eventually(async () => !await isRunning(pid), "the script has ended with its host");

  await using t = await testRuntime({ home: cli.home });
  const [{ run_id }] = t.runtime.runs.list().runs;
  const { status, resumable } = t.runtime.runs.get(run_id);

  assert.deepEqual([status, resumable], ["interrupted", false]);
  await assert.rejects(t.runtime.runs.resume(run_id), /native engine/);
});

Deno.test("talaria run --engine native asks at the terminal", async () => {
  await using cli = await testCli({
    config: "terminal: { local: { sandbox: false } }\n",
    files: { "a.py": "print(6 * 7, 'it ran')" },
  });

  const running = cli.startInTerminal(["run", "a.py", "--engine", "native"]);
  assert.match(await running.sees("Allow it?"), /execute_code needs approval[^]*print\(6 \* 7/);
  await running.type("y\n");

  await running.sees("42 it ran");
  assert.equal((await running.ended()).code, 0);
});

Deno.test("a model is told of the native engine only if it could use it", async () => {
  for (const [toolsets, isTold] of [[["terminal"], true], [["file"], false], [["terminal", "safe"], false]]) {
    await using t = await testRuntime({ toolsets: ["code_execution", ...toolsets] });

    const { description } = t.runtime.toolSchemas().find(({ name }) => name === "execute_code");
    assert.equal(description.includes("native"), isTold);
  }
});
