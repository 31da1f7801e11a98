import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { join } from "node:path";
import { createRuntime } from "../../mod.ts";
import { testCli } from "../support/cli.ts";

/** Section 6.7 of the specification, unchanged. */
const SNAPSHOT_SCRIPT = `
import json

repos = json.loads(_call_tool("read_file", {"path": "repos.json"})["content"])
results = []
for r in repos:
    out = _call_tool("terminal", {"cmd": f"git ls-remote {r['url']} HEAD"})
    results.append({"name": r["name"], "head": out["stdout"].split()[0]})
_call_tool("write_file", {"path": "snapshot.json", "content": json.dumps(results, indent=2)})
`;

async function shell(command, cwd) {
  const { stdout, success } = await new Deno.Command("sh", { args: ["-c", command], cwd }).output();
  return { output: new TextDecoder().decode(stdout).trim(), success };
}

Deno.test("the specification's script records the heads of real repositories, by command and by library", async () => {
  await using cli = await testCli({ files: { "snapshot.py": SNAPSHOT_SCRIPT } });
  const commit = "git -c user.name=T -c user.email=t@example.com -c commit.gpgsign=false commit -q --allow-empty";

  const heads = [];
  for (const name of ["alpha", "beta"]) {
    const made = await shell(
      `git init -q ${name} && cd ${name} && ${commit} -m ${name} && git rev-parse HEAD`,
      cli.workspace,
    );
    heads.push({ name, head: made.output });
  }
  const repos = heads.map(({ name }) => ({ name, url: join(cli.workspace, name) }));
  await Deno.writeTextFile(join(cli.workspace, "repos.json"), JSON.stringify(repos));

  const { code, stderr } = await cli.run(["run", "snapshot.py"]);

  assert.deepEqual({ code, stderr }, { code: 0, stderr: "" });
  assert.deepEqual(JSON.parse(await Deno.readTextFile(join(cli.workspace, "snapshot.json"))), heads);

  await Deno.remove(join(cli.workspace, "snapshot.json"));
  await using runtime = await createRuntime({ workspace: cli.workspace, home: cli.home });
  const run = await runtime.execute({ code: SNAPSHOT_SCRIPT });

  assert.deepEqual([run.status, run.tool_calls_made], ["success", 4]);
  assert.deepEqual(JSON.parse(await Deno.readTextFile(join(cli.workspace, "snapshot.json"))), heads);
});

Deno.test("the extension gives the language, and --language overrules it", async () => {
  const files = { "a.py": "len('abc')", "a.mjs": "'abc'.length", "a.TS": "const n: number = 3; n", "js.py": "[3][0];" };
  await using cli = await testCli({ files });

  for (const args of [["a.py"], ["a.mjs"], ["a.TS"], ["js.py", "--language", "javascript"]]) {
    assert.deepEqual(await cli.run(["run", ...args]), { code: 0, stdout: "3\n", stderr: "" });
  }
});

Deno.test("each stream goes to its own, and the result shows only when stdout is empty", async () => {
  await using cli = await testCli();
  const afterWarning = (code) => cli.run(["run", "-", "--language", "js"], `console.error("careful"); ${code}`);

  assert.deepEqual(await afterWarning("console.log('hi'); 1"), { code: 0, stdout: "hi\n", stderr: "careful\n" });
  assert.deepEqual(await afterWarning("'one'"), { code: 0, stdout: '"one"\n', stderr: "careful\n" });
  assert.deepEqual(await cli.run(["run", "-"], "{1, 2}"), { code: 0, stdout: "{1, 2}\n", stderr: "" });
});

Deno.test("--json prints the result object alone, and big integers survive", async () => {
  await using cli = await testCli();
  const args = ["run", "-", "--json", "--inputs", '{"n": 123456789012345678901234567890}'];
  const { code, stdout, stderr } = await cli.run(args, "print('hi')\ninputs['n'] + 1");

  const { status, output } = JSON.parse(stdout);
  assert.deepEqual({ code, stderr, status, output }, { code: 0, stderr: "", status: "success", output: "hi\n" });
  assert.match(stdout, /"result":123456789012345678901234567891,/);
});

Deno.test("a script saved on Windows runs as a clean one does", async () => {
  await using cli = await testCli();
  const script = "\uFEFFtext = '''é\r\n日'''\r\ntext\r\n";

  for (const bytes of [Buffer.from(script), Buffer.from(script, "utf16le")]) {
    assert.deepEqual(await cli.run(["run", "-"], bytes), { code: 0, stdout: '"é\\n日"\n', stderr: "" });
  }
});

Deno.test("a failure exits with 1, keeps earlier output and shows the traceback", async () => {
  await using cli = await testCli();
  const { code, stdout, stderr } = await cli.run(["run", "-"], "print('before')\n1 / 0\n");

  assert.deepEqual([code, stdout], [1, "before\n"]);
  assert.match(stderr, /^Traceback[^]*line 2[^]*ZeroDivisionError: division by zero\n$/);
});

Deno.test("a timeout exits with 124", async () => {
  await using cli = await testCli({ files: { "a.js": "while (true);" } });
  const { code, stdout } = await cli.run(["run", "a.js", "--timeout", "0.2", "--json"]);

  assert.deepEqual([code, JSON.parse(stdout).status], [124, "timeout"]);
});

Deno.test("output streams while the script is still running", async () => {
  await using cli = await testCli({ files: { "a.py": "print('first')\nwhile True: pass" } });
  const running = cli.start(["run", "a.py"]);

  await running.sees("first\n");
  running.kill("SIGINT");

  assert.equal((await running.finish()).code, 130);
});

const SLEEPERS = {
  "a.py": "tools.terminal(cmd='echo $$ > started; exec sleep 600')",
  "a.js": "await tools.terminal({ cmd: 'echo $$ > started; exec sleep 600' })",
};

for (const [signal, script] of [["SIGINT", "a.py"], ["SIGTERM", "a.js"]]) {
  Deno.test(`${signal} during a terminal call ends the command, and exits with 130`, async () => {
    await using cli = await testCli({ files: SLEEPERS });
    await shell("mkfifo started", cli.workspace);

    const running = cli.start(["run", script, "--json", "--yes"]);
    const pid = (await shell("cat started", cli.workspace)).output;
    running.kill(signal);

    const { code, stdout } = await running.finish();
    assert.deepEqual([code, JSON.parse(stdout).status], [130, "interrupted"]);
    assert.match((await shell(`ps -o stat= -p ${pid}`, cli.workspace)).output, /^(Z.*)?$/);
  });
}

Deno.test("a script gets its own path and what is piped, and a warning says what it cannot print", async () => {
  const script = "console.log(__filename); process.stdout.write(require('fs').readFileSync(0))";
  await using cli = await testCli({ files: { "sub/a.js": script } });

  const { code, stdout, stderr } = await cli.run(["run", "sub/a.js"], Uint8Array.of(65, 255));
  assert.deepEqual([code, stdout], [0, `${cli.workspace}/sub/a.js\nA\uFFFD`]);
  assert.match(stderr, /^warning: .*U\+FFFD.*\n$/);
});

Deno.test("a script need not wait for the end of a pipe", async () => {
  await using cli = await testCli({ files: { "a.py": "print(input())" } });
  const running = cli.start(["run", "a.py"]);

  await running.type("one\n");
  assert.deepEqual(await running.ended(), { code: 0, stdout: "one\n", stderr: "" });
});

Deno.test("a closed stdout ends the run quietly, unless that undoes its changes", async () => {
  await using cli = await testCli({ files: { "a.js": "while (true) console.log('more')" } });
  const running = cli.start(["run", "a.js"]);

  await running.sees("more\n");
  await running.closeStdout();

  const { code, stderr } = await running.finish();
  assert.deepEqual({ code, stderr }, { code: 130, stderr: "" });

  await Deno.writeTextFile(
    join(cli.workspace, "b.js"),
    "require('fs').writeFileSync('x', ''); for (;;) console.log(1)",
  );
  const atomic = cli.start(["run", "b.js", "--atomic"]);
  await atomic.sees("1\n");
  await atomic.closeStdout();
  assert.match((await atomic.finish()).stderr, /its changes to files were undone/);
});
