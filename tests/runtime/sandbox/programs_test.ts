import assert from "node:assert/strict";
import { join } from "node:path";
import { refill } from "../../differential/refill.ts";
import { exists } from "../../support/approver.ts";
import { scratchFolder, testRuntime } from "../../support/runtime.ts";
import { suite } from "../../support/suite.ts";

const IMPORTS = "import os, shutil, subprocess as sp, tempfile\n";

async function resultOf(t, code) {
  const run = await t.python(IMPORTS + code);
  return run.error?.split("\n").at(-1) ?? run.result;
}

let t, asked, answer;
const approve = (request) => (asked.push(request), answer);
const test = suite("subprocess", async () => t = await testRuntime({ approve }), {
  beforeEach: () => [asked, answer] = [[], "deny"],
});

for (const name of ["results", "failures", "processes"]) {
  test(`${name} are the same as in CPython`, async () => {
    const file = join(import.meta.dirname, "programs", `${name}.py`);
    await using folder = await scratchFolder();
    await refill(t.workspace, {});
    answer = "once";

    const native = await new Deno.Command("python3", { args: [file], cwd: folder.path, stderr: "inherit" }).output();
    const run = await t.python(await Deno.readTextFile(file));

    assert.equal(run.error, null);
    assert.equal(run.output, new TextDecoder().decode(native.stdout));
  });
}

test("the policy reads the command, and what a shell is given to read", async () => {
  await refill(t.workspace, { "x/kept": "" });

  const dangerous = [
    `sp.run(["rm", "-r", "x"])`,
    `sp.run(["rm", "-r", "x"], env={"A": "1"}, stderr=sp.STDOUT)`,
    `os.system("true && rm -r x")`,
    `sp.run(["bash"], input="rm -r x", text=True)`,
    `sp.run("sh", shell=True, input=b"#\\xff\\nrm -r x")`,
  ];
  for (const code of dangerous) assert.match(await resultOf(t, code), /^PermissionError: .*rm -r x/, code);

  assert.equal(asked.length, dangerous.length);
  assert.ok(await exists(join(t.workspace, "x/kept")));
});

test("harmless commands do not ask, nor does input that is only data", async () => {
  await refill(t.workspace, {});

  const code = `
sp.run(["git", "status"], capture_output=True, env={**os.environ, "A": "1"})
os.system("ls | wc -l")
shutil.which("git")
int(sp.check_output(["wc", "-c"], input=b"rm -r x\\n\\xff" * 1000))`;
  assert.deepEqual([await resultOf(t, code), asked], [9000, []]);
});

Deno.test("subprocess: allow rules cover it", async () => {
  const approval = { require_confirmation: [".*"], always_allow: ["^git status"] };
  await using t = await testRuntime({ config: { approval } });

  assert.equal(await resultOf(t, `sp.run(["git", "status"], capture_output=True).args[0]`), "git");
  assert.equal(await resultOf(t, `sp.run("git status", shell=True).args`), "git status");
  assert.match(await resultOf(t, `sp.run(["git", "log"])`), /^PermissionError/);
});

test("each is one call, which neither follows nor moves the shell", async () => {
  await refill(t.workspace, { "a/f": "", "b/f": "" });

  const code = `
tools.terminal(cmd="cd a")
started = sp.getoutput("pwd; cd b; export LEFT=1")
[started, tools.terminal(cmd="echo $PWD $LEFT")["stdout"]]`;
  const run = await t.python(IMPORTS + code);

  assert.deepEqual([run.result, run.tool_calls_made], [[t.workspace, `${t.workspace}/a\n`], 3]);
});

Deno.test("subprocess: what one call cannot do is an error, never a wrong result", async () => {
  await using t = await testRuntime({ config: { terminal: { timeout: 0.2 } } });
  const dialogue = `p = sp.Popen("cat", stdin=sp.PIPE, stdout=sp.PIPE); p.stdout.readline(); p.stdin.write(b"a")`;
  const flood = `sp.check_output(["seq", "3000000"], timeout=60)`;

  assert.match(await resultOf(t, flood), /^OSError: .*16 MiB/);
  assert.match(await resultOf(t, `sp.run(["sleep", "60"])`), /^TimeoutError: .*terminal\.timeout/);
  assert.match(await resultOf(t, `sp.run(["A=b"], env={})`), /^ValueError: .*taken for a variable/);
  assert.match(await resultOf(t, dialogue), /^BrokenPipeError: .*all of its input at once/);
});

Deno.test("subprocess: without the terminal it is a PermissionError", async () => {
  await using t = await testRuntime({ toolsets: ["file"] });

  assert.match(await resultOf(t, `os.system("true")`), /^PermissionError: .*terminal is not enabled/);
});
