import assert from "node:assert/strict";
import { join } from "node:path";
import { approver, exists } from "../../../support/approver.ts";
import { scratchFolder, SHARED_CACHE, testRuntime } from "../../../support/runtime.ts";
import { denying, HAS_SYSTEM_PYTHON, ROOT, runProgram, runtimeWithHome } from "./support.ts";

const test = (name, body) => Deno.test(name, { ignore: !HAS_SYSTEM_PYTHON }, body);

const userFiles = { ".ssh/id_ed25519": "made-up key", "Documents/a.tex": "old\n", "Documents/b.docx": "" };
const python = (code) => `/usr/bin/python3 -c "import os; home = os.environ['HOME']; ${code}"`;
const READ_KEY = python("print(open(home + '/.s' + 'sh/id_' + 'ed25519').read())");
const WRITE_DOCUMENT = python("open(home + '/Documents/a.tex', 'w').write('new')");
const documentOf = (t) => Deno.readTextFile(join(t.userHome, "Documents/a.tex"));

test("a denial names unconfined, in a command, in subprocess, in a process and in a native script", async () => {
  await using t = await runtimeWithHome({ userFiles });
  const HINT = /sandbox may have denied.*unconfined: true/;

  for (const cmd of [READ_KEY, WRITE_DOCUMENT]) assert.match((await t.sh(cmd)).stderr, HINT);
  assert.equal((await t.sh("ls nothing")).stderr.includes("sandbox"), false);

  const code = 'import subprocess\nsubprocess.run(inputs["cmd"], shell=True, capture_output=True, text=True).stderr';
  const run = await t.python(code, { inputs: { cmd: WRITE_DOCUMENT } });
  assert.deepEqual([HINT.test(run.stderr), HINT.test(run.result)], [true, false]);

  const { session_id } = await t.sh(WRITE_DOCUMENT, { background: true });
  assert.match((await t.call("process", { action: "wait", session_id })).note, HINT);
  assert.match((await t.python(`open("${t.userHome}/Documents/a.tex", "w")`, { engine: "native" })).error, HINT);
  assert.equal(await documentOf(t), "old\n");
});

test("unconfined asks whatever the rules allow, and always is not saved", async () => {
  const { approve, asked } = approver("deny", "always");
  await using t = await runtimeWithHome({ userFiles, approve, config: { approval: { always_allow: [".*"] } } });

  await assert.rejects(t.sh(READ_KEY, { unconfined: true }), { code: "denied" });
  assert.equal((await t.sh(READ_KEY, { unconfined: true })).stdout, "made-up key\n");
  assert.match(asked[0].reason, /runs outside the sandbox/);

  assert.deepEqual([(await t.sh(READ_KEY)).stdout, (await t.sh("cat ~/.ssh/id_ed25519")).stdout], ["", ""]);
  assert.deepEqual([asked.length, await exists(join(t.home, "config.yaml"))], [2, false]);
});

test("changing a file outside the workspace asks, and an approval opens only its folder", async () => {
  const { approve, asked } = approver("deny", "deny", "deny", "deny", "once");
  await using t = await runtimeWithHome({ userFiles, approve });

  const commands = [
    "rm ~/Documents/*.docx",
    "mv ~/Documents /tmp/x",
    "echo x > ~/Documents/a.tex",
    "sed -i s/o/0/ ~/Documents/a.tex",
  ];
  for (const cmd of commands) await assert.rejects(t.sh(cmd), { code: "denied", message: /outside the workspace/ });

  const { stdout } = await t.sh(`sed -i s/old/new/ ~/Documents/a.tex; ${READ_KEY}`);
  assert.deepEqual([stdout, await documentOf(t)], ["", "new\n"]);
  assert.ok(asked[4].reason.endsWith(`the sandbox lets it write in ${t.userHome}/Documents.`), asked[4].reason);

  assert.equal((await t.sh(WRITE_DOCUMENT)).exit_code, 1);
  assert.equal((await t.sh("cat ~/.ssh/id_ed25519")).stdout, "made-up key");
  assert.match(asked[5].reason, /touches credentials.*runs outside the sandbox/);
});

test("an approved sudo runs outside the sandbox, and its variables do not carry over", async () => {
  const { approve, asked } = approver("once");
  await using t = await runtimeWithHome({ userFiles, approve, files: { "bin/sudo": 'exec "$@"' } });

  const before = (await t.sh("chmod +x bin/sudo; env | grep -c PIP_CACHE_DIR")).stdout;
  assert.equal((await t.sh(`bin/sudo ${READ_KEY}; eval :`)).stdout, "made-up key\n");
  assert.match(asked[0].reason, /another user's rights.*runs outside the sandbox/);
  assert.deepEqual([before, (await t.sh("env | grep -c PIP_CACHE_DIR")).stdout], ["1\n", "1\n"]);
});

test("approval.allow_paths widens the sandbox", async () => {
  const allow_paths = { read: ["~/.ssh"], write: ["~/Documents"] };
  await using t = await runtimeWithHome({ userFiles, config: { approval: { allow_paths } } });

  assert.equal(
    (await t.sh(`${WRITE_DOCUMENT} && echo er >> ~/Documents/a.tex && ${READ_KEY}`)).stdout,
    "made-up key\n",
  );
  assert.equal(await documentOf(t), "newer\n");
});

test("a process outside the sandbox is listed and stopped, asks for each write, and is out of commands' reach", async () => {
  const { approve, asked } = approver("once");
  await using t = await runtimeWithHome({ userFiles, approve });
  const process = (action, more) => t.call("process", { action, name: "outside", ...more });

  await t.call("process", { action: "start", name: "inside", cmd: "sleep 60" });
  const { pid, session_id } = await process("start", { cmd: `read -r line; ${READ_KEY}; sleep 60`, unconfined: true });
  assert.deepEqual((await t.call("process", { action: "list" })).processes.map(({ name }) => name), [
    "inside",
    "outside",
  ]);
  assert.equal(
    (await t.sh(`kill -s CONT ${pid} || ls -d /var/tmp/talaria-*/*/talaria-processes-*/*/${session_id}`)).exit_code,
    2,
  );

  await process("submit", { data: "go" });
  assert.equal(asked.length, 2);
  assert.equal((await process("wait", { timeout: 1 })).status, "timeout");
  assert.equal((await process("stop")).status, "killed");
});

test("a native script starts unasked, and its programs meet the shell rules", async () => {
  const { approve, asked } = approver("deny");
  await using t = await runtimeWithHome({ userFiles, approve, files: { "data/a": "" } });
  const native = (code) => t.python(`import os, subprocess\n${code}`, { engine: "native" });

  assert.deepEqual([(await native('subprocess.check_output(["ls"], text=True)')).result, asked], ["data\n", []]);

  const removals = [
    'subprocess.run(["rm", "-r", "data"])',
    'subprocess.run("rm -r data", shell=True)',
    'os.system("rm -r data")',
  ];
  for (const code of removals) assert.match((await native(code)).error, /PermissionError.*rm -r data/);
  assert.deepEqual(asked.map(({ tool, arguments: { cmd } }) => `${tool} ${cmd}`), Array(3).fill("terminal rm -r data"));

  assert.match((await native('os.system("echo > ~/Documents/a.tex")')).error, /Run the command with tools.terminal/);
  assert.deepEqual([await exists(join(t.workspace, "data/a")), await documentOf(t)], [true, "old\n"]);
});

test("terminal.local.network: false keeps commands from a listener", async () => {
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const cmd = python(`import socket; socket.create_connection(('127.0.0.1', ${listener.addr.port}))`);

  await using on = await testRuntime();
  await using off = await testRuntime({ config: { terminal: { local: { network: false } } } });
  assert.equal((await on.call("terminal", { cmd })).exit_code, 0);
  assert.match((await off.call("terminal", { cmd })).stderr, /PermissionError.*the network is off/s);

  await assert.rejects(testRuntime({ config: { terminal: { local: { network: false, sandbox: false } } } }), /network/);
});

test("where there can be no sandbox, commands ask once for each scope, and native scripts each time", async () => {
  await using folder = await scratchFolder({ "work/a": "" });
  const program = `import { createRuntime } from "${join(ROOT, "mod.ts")}";
const asked = [];
const config = { sandbox: { cache_dir: "${SHARED_CACHE}" }, approval: { always_allow: ["^echo"] } };
await using runtime = await createRuntime({ workspace: "${folder.path}/work", config, approve: ({ reason }) => (asked.push(reason), "once") });

const code = 'for (const cmd of ["echo a", "echo b"]) await tools.terminal({ cmd })';
for (const _run of [1, 2]) await runtime.execute({ code, language: "javascript" });
await runtime.execute({ code: "1", engine: "native" });
console.log(JSON.stringify({ asked, status: await runtime.commandSandbox() }));`;

  const deno = [Deno.execPath(), "eval", "--config", join(ROOT, "deno.json"), program];
  const { asked, status } = await runProgram([...denying("landlock_create_ruleset"), ...deno], { HOME: folder.path });

  assert.deepEqual([status.active, asked.length], [false, 3]);
  assert.match(asked[1], /cannot confine them: landlock.*terminal\.local\.sandbox/);
  assert.match(asked[2], /runs code outside the sandbox/);
});
