import assert from "node:assert/strict";
import { testCli } from "../support/cli.ts";

Deno.test("call prints the result as JSON, with shared flags before or after it", async () => {
  await using cli = await testCli({ files: { "sub/a.txt": "hello" } });
  const call = ["call", "terminal", '{"cmd": "cat a.txt; exit 3"}'];

  for (const args of [["--workspace", "sub", ...call], [...call, "--workspace", "sub", "--json", "--yes"]]) {
    const { code, stdout } = await cli.run(args);
    const result = JSON.parse(stdout);

    assert.deepEqual([code, result.stdout, result.exit_code], [0, "hello", 3]);
  }
});

Deno.test("a failed call exits with 1: on stderr, or with --json on stdout", async () => {
  await using cli = await testCli();

  const plain = await cli.run(["call", "terminl"]);
  assert.deepEqual([plain.code, plain.stdout], [1, ""]);
  assert.match(plain.stderr, /^error \(unknown_tool\): .*terminal/);

  const json = await cli.run(["call", "terminal", '{"cmd": "true"}', "--toolsets", "file", "--json"]);
  const { error } = JSON.parse(json.stdout);
  assert.deepEqual([json.code, json.stderr, Object.keys(error), error.code], [
    1,
    "",
    ["code", "message"],
    "not_enabled",
  ]);
});

Deno.test("a script that fails under call execute_code exits with 1", async () => {
  await using cli = await testCli();
  const { code, stdout } = await cli.run(["call", "execute_code", '{"code": "null.x", "language": "javascript"}']);

  assert.equal(code, 1);
  assert.match(JSON.parse(stdout).error, /TypeError/);
});
