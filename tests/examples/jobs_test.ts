import assert from "node:assert/strict";
import { join } from "node:path";
import { scratchFolder, SHARED_CACHE } from "../support/runtime.ts";
import { testServer } from "../support/server.ts";

const example = (name) => join(import.meta.dirname, "..", "..", "examples", name);

async function runExample(name, args, env) {
  const command = new Deno.Command(Deno.execPath(), { args: ["run", "-A", example(name), ...args], env });
  const { code, stdout, stderr } = await command.output();

  assert.equal(code, 0, new TextDecoder().decode(stderr));
  return [stdout, stderr].map((bytes) => new TextDecoder().decode(bytes).trimEnd().split("\n"));
}

Deno.test("the examples that work on a folder", async (t) => {
  await using api = await testServer({
    files: {
      "a.py": "def f(seen=[]):\n    try: eval('1')\n    except: pass\n",
      "lib/b.py": "exec('')\n",
      "old.py": "print 1\n",
    },
  });

  await t.step("review.py counts its findings, and passes over what it cannot parse", async () => {
    const { output, error } = await api.python(await Deno.readTextFile(example("review.py")));
    const [skipped, ...report] = output.trimEnd().split("\n");

    assert.equal(error, null);
    assert.match(skipped, /^Skipped old.py: Missing parentheses/);
    assert.deepEqual(report.map((line) => line.trim()), [
      "4 findings in 3 files",
      "2  eval or exec",
      "1  mutable default",
      "1  bare except",
      "Start with",
      "3  a.py",
      "1  lib/b.py",
    ]);
  });

  await t.step("over_http.ts merges the files, and approves their removal", async () => {
    const [printed] = await runExample("over_http.ts", [api.url], { TALARIA_TOKEN: api.token });
    const [folder] = /orders-\w+/.exec(printed[0]);

    assert.deepEqual(printed, [
      `Merged 40 orders into ${folder}.csv`,
      `Approving: \`rm -r -- ${folder}\` deletes folders with all that is in them.`,
      '{"customers":["Café Noir","Müller"],"total":"250.00"}',
    ]);
    const { entries } = await api.runtime.callTool("list_files", { glob: "orders-*" });
    assert.deepEqual(entries.map(({ path }) => path), [`${folder}.csv`]);
  });
});

Deno.test("make_dataset.ts keeps the attempts that earn a reward", async () => {
  await using home = await scratchFolder({ "config.yaml": `sandbox: { cache_dir: ${JSON.stringify(SHARED_CACHE)} }` });

  const [lines, log] = await runExample("make_dataset.ts", [], { TALARIA_HOME: home.path });

  const answers = lines.map((line) => JSON.parse(JSON.parse(line).messages.at(-1).content).output);
  assert.deepEqual(answers, ["201\n", "603\n", "1206\n", "2010\n", "3015\n"]);
  assert.deepEqual(log.slice(-2), ["5-careful: reward 1", "5-hasty: reward 0"]);
});
