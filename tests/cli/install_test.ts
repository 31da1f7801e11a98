import assert from "node:assert/strict";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { testCli } from "../support/cli.ts";

const PROJECT = fileURLToPath(new URL("../..", import.meta.url));

Deno.test("the command that the README installs runs scripts in both languages", async () => {
  await using cli = await testCli({
    files: {
      "zone.py": "from zoneinfo import ZoneInfo\nprint(ZoneInfo('Europe/Paris'))",
      "list.js": "console.log({ a: [1, 2] })",
    },
  });
  const installation = await new Deno.Command(Deno.execPath(), {
    args: [
      "install",
      "-g",
      "-A",
      "--cached-only",
      "--root",
      cli.home,
      "--config=deno.json",
      "-ntalaria",
      "cli/main.ts",
    ],
    cwd: PROJECT,
  }).output();
  assert.ok(installation.success, new TextDecoder().decode(installation.stderr));

  for (const [script, printed] of [["zone.py", "Europe/Paris\n"], ["list.js", "{ a: [ 1, 2 ] }\n"]]) {
    const { stdout, stderr } = await new Deno.Command(join(cli.home, "bin", "talaria"), {
      args: ["run", script],
      cwd: cli.workspace,
      env: { TALARIA_HOME: cli.home, PATH: `${join(Deno.execPath(), "..")}:${Deno.env.get("PATH")}` },
    }).output();
    assert.equal(new TextDecoder().decode(stdout), printed, new TextDecoder().decode(stderr));
  }
});
