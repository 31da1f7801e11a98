import assert from "node:assert/strict";
import { join } from "node:path";
import { Secrets } from "../../runtime/secrets.ts";
import { testRuntime } from "../support/runtime.ts";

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
