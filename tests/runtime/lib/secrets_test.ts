import assert from "node:assert/strict";
import { join } from "node:path";
import { Secrets } from "../../../runtime/lib/secrets.ts";
import { testRuntime } from "../../support/runtime.ts";
import { testServer } from "../../support/server.ts";

Deno.test("Secrets masks .env, secret-looking and passed variables, in their common spellings", () => {
  const secrets = new Secrets({
    secrets: { A: 'p@ss "word"/1', LONGER: 'p@ss "word"/12', SHORT: "yes" },
    env: { GH_TOKEN: "token-value", PASSED: "passed-value", PATH: "/usr/bin:/bin", KEYBOARD: "dvorak-layout" },
    passed: ["PASSED"],
  });
  const spellings = [JSON.stringify('p@ss "word"/1'), encodeURIComponent('p@ss "word"/1'), btoa("token-value")];

  assert.deepEqual(secrets.mask(spellings), ['"[secret A]"', "[secret A]", "[secret GH_TOKEN]="]);
  assert.deepEqual(
    secrets.mask({ "token-value": ['p@ss "word"/12 passed-value', 1n, null], kept: "yes /usr/bin:/bin dvorak-layout" }),
    { "[secret GH_TOKEN]": ["[secret LONGER] [secret PASSED]", 1n, null], kept: "yes /usr/bin:/bin dvorak-layout" },
  );
});

Deno.test("a script gets secrets unaltered, and a model is shown none", async () => {
  await using t = await testRuntime({
    homeFiles: { ".env": "API_KEY=hunter2hunter2" },
    files: { "a.txt": "key: hunter2hunter2" },
  });
  const code = `const { content } = await tools.read_file({ path: "a.txt" });
await tools.write_file({ path: "b.txt", content });
console.log(content);
throw new Error(content);`;

  const shown = await t.call("execute_code", { code, language: "javascript" });
  assert.equal(shown.output, "key: [secret API_KEY]\n");
  assert.match(shown.error, /^Error: key: \[secret API_KEY\]/);
  assert.equal(await Deno.readTextFile(join(t.workspace, "b.txt")), "key: hunter2hunter2");
  assert.equal(t.runtime.mask("hunter2hunter2"), "[secret API_KEY]");
});

Deno.test("a secret of any length is masked, alone or beside others", () => {
  const bundle = "certificate\n".repeat(10_000);

  for (const others of [{}, { START: "certificate" }]) {
    const secrets = new Secrets({ secrets: { BUNDLE: bundle, ...others }, env: {}, passed: [] });
    assert.deepEqual(secrets.mask(["plain", `<${bundle}>`, btoa(bundle)]), [
      "plain",
      "<[secret BUNDLE]>",
      "[secret BUNDLE]",
    ]);
  }
});

Deno.test("a secret is masked wherever it lies in base64, as in a file that Python's open() has read", () => {
  const secrets = new Secrets({ secrets: { KEY: "sk-0123456789" }, env: {}, passed: [] });

  assert.deepEqual(["key=", "a key", "my key"].map((before) => secrets.mask(btoa(`${before}sk-0123456789\nmore`))), [
    "a2V5PX[secret KEY]kKbW9yZQ==",
    "YSBrZXl[secret KEY]Cm1vcmU=",
    "bXkga2V5[secret KEY]ptb3Jl",
  ]);
});

Deno.test("a secret with spaces that is printed in pieces is masked in events and in a replay", async () => {
  await using s = await testServer({ homeFiles: { ".env": "PASSWORD=abcd efgh ijkl" } });

  const { run_id } = await s.js(`
for (const piece of ["It is abcd ", "efgh ", "ijkl"]) {
  process.stdout.write(piece);
  await tools.list_files();
}`);

  const events = await Array.fromAsync(s.events(run_id));
  const replayed = [];
  await s.runtime.runs.replay(run_id, { onOutput: (text) => replayed.push(text) });

  assert.deepEqual(events.filter(({ event }) => event === "output").map(({ data }) => data.text), replayed);
  assert.deepEqual(replayed, ["It is [secret PASSWORD]"]);
});
