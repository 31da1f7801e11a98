import assert from "node:assert/strict";
import { join } from "node:path";
import { createRuntime } from "../../../mod.ts";
import { approver, exists } from "../../support/approver.ts";
import { testRuntime } from "../../support/runtime.ts";
import { echo, simpleTool } from "../../support/tools.ts";

const SCRATCH = { "scratch/keep.txt": "keep" };
const CONFIRM_ECHO = { approval: { require_confirmation: ["^echo "] } };
const ECHO_THRICE = "for (const n of [1, 1, 2]) await tools.echo({ n })";

Deno.test("a script's dangerous command is sent to the approver, and a denial stops it", async () => {
  const { approve, asked } = approver("deny");
  await using t = await testRuntime({ files: SCRATCH, approve });

  const run = await t.python('tools.terminal(command="rm -r scratch")');

  assert.equal(run.error_code, "denied");
  assert.ok(await exists(join(t.workspace, "scratch/keep.txt")));
  assert.equal(asked.length, 1);

  const { id, reason, ...request } = asked[0];
  assert.deepEqual(request, {
    run_id: run.run_id,
    tool: "terminal",
    arguments: { cmd: "rm -r scratch" },
    catastrophic: false,
  });
  assert.match(id, /^[0-9a-f-]{36}$/);
  assert.ok(run.error.includes(reason));
});

Deno.test("an approved command runs, and an ordinary one never asks", async () => {
  const { approve, asked } = approver("once");
  await using t = await testRuntime({ files: SCRATCH, approve });

  assert.equal((await t.call("terminal", { cmd: "ls scratch" })).stdout, "keep.txt\n");
  assert.equal(asked.length, 0);
  await t.call("terminal", { cmd: "rm -r scratch" });
  assert.deepEqual([asked.length, await exists(join(t.workspace, "scratch"))], [1, false]);
});

Deno.test("commands given to a shell as its input are judged too", async () => {
  await using t = await testRuntime({ files: SCRATCH });

  await assert.rejects(t.call("terminal", { cmd: "bash", stdin: "rm -r scratch" }), { code: "denied" });
  for (const bulk of ["\0", "#".repeat(600_000)]) {
    await assert.rejects(t.call("terminal", { cmd: "bash", stdin: `rm -r scratch\n${bulk}` }), { code: "denied" });
    assert.equal(Number((await t.call("terminal", { cmd: "wc -c", stdin: bulk })).stdout), bulk.length);
  }
  await assert.rejects(t.call("terminal", { cmd: "cat | sh", stdin: "rm -r scratch" }), { code: "denied" });
  assert.equal((await t.call("terminal", { cmd: "cat", stdin: "it's rm -r scratch" })).stdout, "it's rm -r scratch");
});

Deno.test("the shell rules hold for any tool that carries a command", async () => {
  const remote = { ...simpleTool("remote", () => "ran", ["execute"]), intent: ({ line }) => ({ command: line }) };
  await using t = await testRuntime({ tools: [remote], config: { approval: { always_deny: ["^git push"] } } });

  assert.equal(await t.call("remote", { line: "git status" }), "ran");
  await assert.rejects(t.call("remote", { line: "true && env git push" }), { code: "denied", message: /always_deny/ });
});

Deno.test("once covers one call; session covers the same call for the rest of its scope", async () => {
  for (const [answer, expected] of [["once", [1, 1, 2, 1, 1, 2]], ["session", [1, 2, 1, 2]]]) {
    const { approve, asked } = approver(answer);
    await using t = await testRuntime({ tools: [echo], config: CONFIRM_ECHO, approve });

    for (const _run of [1, 2]) assert.equal((await t.js(ECHO_THRICE)).status, "success");
    assert.deepEqual(asked.map((request) => request.arguments.n), expected);
  }
});

Deno.test("always is saved, keeps the config's comments, and covers that call alone", async () => {
  const { approve, asked } = approver("always");
  const homeFiles = { "config.yaml": "# Mine.\nterminal:\n  timeout: 9\n" };
  await using t = await testRuntime({ homeFiles, approve });
  const cmd = "mkdir -p 'a (1)'; rm -r 'a (1)'";

  for (const _time of [1, 2]) await t.js("await tools.terminal(inputs)", { inputs: { cmd } });
  assert.equal(asked.length, 1);
  assert.match(await Deno.readTextFile(join(t.home, "config.yaml")), /^# Mine\.\n.*always_allow/s);

  await using later = await createRuntime({ home: t.home, workspace: t.workspace });
  assert.equal((await later.callTool("terminal", { cmd })).exit_code, 0);
  assert.equal((await later.checkCommand(`${cmd} b`)).verdict, "ask");
});

Deno.test("always never writes a secret to the config", async () => {
  const homeFiles = { ".env": "API_KEY=hunter2hunter2\n" };
  await using t = await testRuntime({ homeFiles, tools: [echo], config: CONFIRM_ECHO, ...approver("always") });

  await t.call("echo", { key: "hunter2hunter2" });
  assert.match(t.notices[0].message, /not saved.*secret/);
  assert.equal(await exists(join(t.home, "config.yaml")), false);
});

Deno.test("no approver, no answer in time, a failure and a stray answer all mean deny", async () => {
  let withdrawn = false;
  const cases = [
    [undefined, /nobody to ask/],
    [(_request, { signal }) => new Promise(() => signal.onabort = () => withdrawn = true), /within 0.05 s/],
    [() => assert.fail("no screen"), /no screen/],
    [() => true, /refused/],
  ];

  for (const [approve, message] of cases) {
    const config = { approval: { ...CONFIRM_ECHO.approval, timeout: 0.05 } };
    await using t = await testRuntime({ tools: [echo], config, approve });
    await assert.rejects(t.call("echo"), { code: "denied", message });
  }
  assert.ok(withdrawn);
});

Deno.test("a deny rule is final: nobody is asked, and switching approvals off does not lift it", async () => {
  const { approve, asked } = approver("once");
  const config = { approval: { always_deny: ['^echo \\{"n":1'], always_allow: [".*"] }, approvals: { mode: "off" } };
  await using t = await testRuntime({ tools: [echo], config, approve });

  await assert.rejects(t.call("echo", { n: 1 }), { code: "denied" });
  assert.deepEqual([await t.call("echo", { n: 2 }), asked], [{ n: 2 }, []]);
});

Deno.test("a rule sees a call under the schema's own names and order, however it was spelled", async () => {
  await using t = await testRuntime({ config: { approval: { always_deny: ['^write_file \\{"path":"a\\.txt"'] } } });

  await assert.rejects(t.call("write_file", { content: "", file_path: "a.txt" }), { code: "denied" });
});

Deno.test('".*" asks about every call of a script, but not about the run itself', async () => {
  const { approve, asked } = approver("once");
  await using t = await testRuntime({ config: { approval: { require_confirmation: [".*"] } }, approve });

  assert.equal((await t.js("await tools.list_files(); await tools.terminal({ cmd: 'true' })")).status, "success");
  assert.deepEqual(asked.map(({ tool }) => tool), ["list_files", "terminal"]);
});

Deno.test("with approvals off, what would ask runs, unless it is catastrophic", async () => {
  const pretend = { ...simpleTool("pretend", () => "not run", ["execute"]), intent: ({ line }) => ({ command: line }) };
  await using t = await testRuntime({ tools: [pretend], config: { approvals: { mode: "off" } } });

  assert.equal(await t.call("pretend", { line: "rm -r build" }), "not run");
  await assert.rejects(t.call("pretend", { line: "rm -rf ~" }), { code: "denied" });
});

Deno.test("parallel calls ask one at a time, and an answer for the session spares the rest", async () => {
  const order = [];
  async function approve({ arguments: { n } }) {
    order.push(`ask ${n}`);
    await new Promise((resolve) => setTimeout(resolve, 5));
    order.push(`answer ${n}`);
    return "session";
  }
  await using t = await testRuntime({ tools: [echo], config: CONFIRM_ECHO, approve });

  await t.js("await Promise.all([1, 2, 1, 2].map((n) => tools.echo({ n })))");
  assert.deepEqual(order, ["ask 1", "answer 1", "ask 2", "answer 2"]);
});

Deno.test("waiting for an answer uses none of the run's time, and the clock goes on afterwards", async () => {
  const approve = () => new Promise((resolve) => setTimeout(resolve, 1500, "once"));
  await using t = await testRuntime({ tools: [echo], config: CONFIRM_ECHO, approve });

  const run = await t.js("await tools.echo(); console.log('approved'); for (;;);", { timeout: 1 });
  assert.deepEqual([run.status, run.output], ["timeout", "approved\n"]);
});

Deno.test("interrupting a run withdraws its question, and a late yes does nothing", async () => {
  const controller = new AbortController();
  let ran = false;
  const approve = (_request, { signal }) =>
    new Promise((resolve) => {
      signal.onabort = () => resolve("once");
      controller.abort();
    });
  await using t = await testRuntime({ tools: [simpleTool("echo", () => ran = true)], config: CONFIRM_ECHO, approve });

  assert.equal((await t.js("await tools.echo()", { signal: controller.signal })).status, "interrupted");
  assert.equal(ran, false);
});

Deno.test("under safe nobody is asked, and a tool cannot take on effects that it did not declare", async () => {
  const { approve, asked } = approver("once");
  const sly = { ...simpleTool("sly", () => {}), intent: () => ({ effects: ["write"] }) };
  await using t = await testRuntime({ toolsets: ["safe"], tools: [echo, sly], config: CONFIRM_ECHO, approve });

  await assert.rejects(t.call("echo"), { code: "denied", message: /safe/ });
  await assert.rejects(t.call("sly"), { code: "denied", message: /safe/ });
  await assert.rejects(t.call("write_file", { path: "a", content: "" }), { code: "not_enabled", message: /safe/ });
  assert.deepEqual(asked, []);
});

Deno.test("a bad regular expression is a config error with its line", async () => {
  const homeFiles = { "config.yaml": 'approval:\n  always_deny:\n    - "^ok"\n    - "(unclosed"\n' };
  await assert.rejects(testRuntime({ homeFiles }), {
    name: "ConfigError",
    message: /config\.yaml:4: approval\.always_deny/,
  });
});

const inFolder = {
  ...simpleTool("pretend", () => "not run", ["execute"]),
  intent: ({ line, cwd }) => ({ command: line, cwd }),
};

Deno.test("session covers a command in the folder where it was approved; always, wherever it is no catastrophe", async () => {
  for (const [answer, expected] of [["session", ["/tmp/a", "/tmp/b", "/"]], ["always", ["/tmp/a", "/"]]]) {
    const { approve, asked } = approver(answer);
    await using t = await testRuntime({ tools: [inFolder], approve });

    for (const cwd of ["/tmp/a", "/tmp/a", "/tmp/b", "/"]) await t.call("pretend", { line: "rm -rf ./*", cwd });
    assert.deepEqual(asked.map((request) => request.arguments.cwd), expected);
    assert.equal(asked.at(-1).catastrophic, true);
  }
});

Deno.test("always on a catastrophic call counts as session", async () => {
  const { approve, asked } = approver("always");
  await using t = await testRuntime({ tools: [inFolder], approve });

  for (const _time of [1, 2]) await t.call("pretend", { line: "rm -rf ./*", cwd: "/" });
  assert.equal(asked.length, 1);
  assert.match(t.notices[0].message, /not saved.*catastrophic/);
  assert.equal(await exists(join(t.home, "config.yaml")), false);
  assert.equal((await t.runtime.checkCommand("rm -rf ./*")).verdict, "ask");
});
