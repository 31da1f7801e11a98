import assert from "node:assert/strict";
import { join } from "node:path";
import { approverFor } from "../../cli/ui/prompts.ts";
import { exists } from "../support/approver.ts";
import { testCli } from "../support/cli.ts";

const FILES = { "scratch/keep.txt": "keep" };
const REMOVE = ["call", "terminal", '{"cmd": "rm -r scratch"}'];

Deno.test("approval check judges an argument or each line, and runs nothing", async () => {
  await using cli = await testCli({ files: FILES, config: 'approval: { always_deny: ["^curl"] }\n' });

  const { code, stdout } = await cli.run(["approval", "check", "--json"], "touch made\r\n\nrm -r scratch\ncurl x");
  const lines = stdout.trim().split("\n").map((line) => JSON.parse(line));
  assert.deepEqual(lines.map(({ command, verdict }) => [command, verdict]), [["touch made", "allow"], [
    "rm -r scratch",
    "ask",
  ], ["curl x", "deny"]]);
  assert.ok(code === 0 && lines.every(({ reason }) => reason.length > 10));

  assert.match((await cli.run(["approval", "check", "ls\nrm -r scratch"])).stdout, /^ask\tls\\nrm -r scratch\t.+\n$/);
  assert.deepEqual(Array.from(Deno.readDirSync(cli.workspace), ({ name }) => name), ["scratch"]);
});

Deno.test("without a terminal a call that would ask is denied, unless --yes is given and no rule denies it", async () => {
  await using cli = await testCli({ files: FILES, config: 'approval: { always_deny: ["^touch"] }\n' });

  const refused = await cli.run(REMOVE, "y\n");
  assert.deepEqual([refused.code, await exists(join(cli.workspace, "scratch"))], [1, true]);
  assert.match(refused.stderr, /denied.*nobody to ask\. Go on without it, or tell the user\./);

  assert.equal((await cli.run(["call", "terminal", '{"cmd": "touch a"}', "--yes"])).code, 1);
  assert.equal((await cli.run([...REMOVE, "--yes"])).code, 0);
  assert.deepEqual([...Deno.readDirSync(cli.workspace)], []);
});

Deno.test("a run that fails for want of approval says how to give it, and one that a rule denies does not", async () => {
  const files = {
    ...FILES,
    "asks.py": 'try: tools.terminal(cmd="rm -r scratch")\nexcept ToolError: raise SystemExit("No")',
    "denied.py": 'tools.terminal(cmd="touch a")',
  };
  await using cli = await testCli({ files, config: 'approval: { always_deny: ["^touch"] }\n' });

  const runs = await Promise.all(["asks.py", "denied.py"].map((file) => cli.run(["run", file])));
  assert.deepEqual(runs.map(({ code, stderr }) => [code, stderr.includes("with --yes")]), [[1, true], [1, false]]);
});

Deno.test("--yes does not approve a catastrophe", () => {
  const approve = approverFor({ yes: true });
  assert.deepEqual([approve({ catastrophic: false }), approve({ catastrophic: true })], ["once", "deny"]);
});

Deno.test("the prompt shows the exact call with nothing hidden, and takes each answer", async () => {
  const script = `
for (const folder of ["a", "b", "c"]) {
  const cmd = "mkdir " + folder + "; rm -r " + folder + " # \\x1b[2K\\r\\u202e";
  console.log(folder, await tools.terminal({ cmd }).then(() => "ran", (error) => error.code));
}`;
  await using cli = await testCli({ files: { "a.js": script } });
  const terminal = cli.startInTerminal(["run", "a.js"]);

  for (const [folder, answer, outcome] of [["a", "y", "ran"], ["b", "", "denied"], ["c", "always", "ran"]]) {
    await terminal.sees(`cmd: mkdir ${folder}; rm -r ${folder} # \\e[2K\\r\\u{202e}\r\nAllow it?`);
    await terminal.type(`${answer}\n`);
    await terminal.sees(`${folder} ${outcome}`);
  }
  assert.equal((await terminal.finish()).code, 0);
  assert.match(await cli.readConfig(), /always_allow.*mkdir c/s);
});

Deno.test("an unanswered prompt denies in time, and Ctrl-C at a prompt interrupts", async () => {
  await using impatient = await testCli({ files: FILES, config: "approval: { timeout: 0.2 }\n" });
  const lapsed = impatient.startInTerminal(REMOVE);
  await lapsed.sees("No approval came within 0.2 s");
  assert.equal((await lapsed.finish()).code, 1);

  await using cli = await testCli({ files: FILES });
  const interrupted = cli.startInTerminal(REMOVE);
  await interrupted.sees("Allow it?");
  await interrupted.type("\x03");
  await interrupted.sees("interrupted");
  assert.deepEqual([(await interrupted.finish()).code, await exists(join(cli.workspace, "scratch"))], [130, true]);
});

Deno.test("tools list shows the permissions in force", async () => {
  await using cli = await testCli();

  assert.ok(
    (await cli.run(["tools", "list"])).stdout.includes(`--allow-read=${cli.workspace} --allow-write=${cli.workspace}`),
  );
  assert.doesNotMatch((await cli.run(["tools", "list", "--toolsets", "safe"])).stdout, /--allow-(write|run)/);
});
