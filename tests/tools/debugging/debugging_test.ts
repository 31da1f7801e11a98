import assert from "node:assert/strict";
import { join } from "node:path";
import { testCli } from "../../support/cli.ts";

const SCRIPT = `
await tools.terminal({ cmd: "echo hunter2hunter2" });
await tools.terminal({ cmd: "sudo true" }).catch(() => {});
await tools.nothing().catch(() => {});
({ ...await tools.debug_calls({ limit: 2 }), policy: await tools.debug_policy() })`;

Deno.test("debugging logs each call on stderr, masked, and shows the scope's calls and policy", async () => {
  await using cli = await testCli({ files: { "a.js": SCRIPT }, config: 'approval: { always_deny: ["^sudo"] }\n' });
  await Deno.writeTextFile(join(cli.home, ".env"), "API_KEY=hunter2hunter2");

  const { stdout, stderr } = await cli.run(["run", "a.js", "--json", "--toolsets", "terminal,file,debugging"]);
  const log = stderr.trim().split("\n").map((line) => JSON.parse(line));
  const { run_id, result: { calls, policy } } = JSON.parse(stdout);

  assert.deepEqual(log.map(({ tool, verdict, error }) => [tool, verdict, error?.code]), [
    ["terminal", "allow", undefined],
    ["terminal", "deny", "denied"],
    ["nothing", undefined, "unknown_tool"],
    ["debug_calls", "allow", undefined],
    ["debug_policy", "allow", undefined],
  ]);
  assert.deepEqual([log[0].run_id, log[0].arguments, log[0].duration_ms > 0], [
    run_id,
    { cmd: "echo [secret API_KEY]" },
    true,
  ]);

  assert.deepEqual(calls.map(({ call, tool }) => [call, tool]), [[2, "terminal"], [3, "nothing"]]);
  assert.deepEqual([policy.safe, policy.rules.always_deny], [false, ["^sudo"]]);
  assert.ok(policy.permissions.file.includes(`--allow-write=${cli.workspace}`));
});

Deno.test("nothing is logged unless debugging is named", async () => {
  await using cli = await testCli();
  assert.equal((await cli.run(["call", "list_files", "--toolsets", "all"])).stderr, "");
});
