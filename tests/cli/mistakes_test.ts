import assert from "node:assert/strict";
import { testCli } from "../support/cli.ts";

Deno.test("inputs can come from a file, and the start of an id finds its run", async () => {
  await using cli = await testCli({ files: { "a.js": "inputs.n", "in.json": '\ufeff{"n": 7}\r\n' } });

  const { run_id, result } = JSON.parse((await cli.run(["run", "a.js", "--inputs", "@in.json", "--json"])).stdout);
  const shown = JSON.parse((await cli.run(["runs", "show", run_id.slice(0, 8), "--json"])).stdout);

  assert.deepEqual([result, shown.run_id], [7, run_id]);
});

Deno.test("a command typed as for python3 gets a hint", async () => {
  await using cli = await testCli();

  for (
    const [args, advice] of [
      [["a.py"], /Try: talaria run a.py/],
      [["run", "a.py", "src"], /--inputs, or a folder with --workspace/],
      [["run", "print(1)"], /pipe it to `talaria run -`/],
    ]
  ) {
    const { code, stderr } = await cli.run(args);
    assert.equal(code, 2);
    assert.match(stderr, advice);
  }
});
