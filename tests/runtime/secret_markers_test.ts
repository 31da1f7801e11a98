import assert from "node:assert/strict";
import { join } from "node:path";
import { testRuntime } from "../support/runtime.ts";

const REAL = "token: made-up-value\nport: 1\n";
const SEEN = "token: [secret MY_TOKEN]\nport: 2\n";
const REASON = /holds \[secret MY_TOKEN\], which only stands for a secret.*Use patch/;

Deno.test("what stands for a secret is never written in its place", async ({ step }) => {
  await using t = await testRuntime({
    homeFiles: { ".env": "MY_TOKEN=made-up-value" },
    files: { "a.yaml": REAL, "log.txt": SEEN, ".env": "DB_PASSWORD=made-up-pw\n" },
    approve: () => "once",
  });
  const read = (path) => Deno.readTextFile(join(t.workspace, path));

  await step("by a tool", async () => {
    const calls = [
      ["write_file", { path: "a.yaml", content: SEEN }],
      ["write_file", { path: "new.yaml", content: SEEN }],
      ["write_file", { path: "a.yaml", content: btoa(SEEN), encoding: "base64" }],
      ["write_file", { path: "a.yaml", content: t.runtime.mask(btoa(REAL)), encoding: "base64" }],
      ["write_file", { path: "log.txt", content: SEEN + SEEN }],
      ["patch", { path: "a.yaml", old_string: "port: 1", new_string: SEEN }],
      ["patch", {
        patch: "--- a/a.yaml\n+++ b/a.yaml\n@@ -1,2 +1,2 @@\n token: [secret MY_TOKEN]\n-port: 1\n+port: 2\n",
      }],
      ["terminal", { cmd: `echo '${SEEN}' > a.yaml` }],
      ["terminal", { cmd: "cat > a.yaml", stdin: SEEN }],
      ["memory", { action: "add", content: SEEN }],
      ["skill_manage", { action: "create", name: "a", content: `---\nname: a\ndescription: A\n---\n${SEEN}` }],
    ];
    for (const [name, args] of calls) {
      await assert.rejects(t.call(name, args), { code: "invalid_arguments", message: REASON }, JSON.stringify(args));
    }

    await assert.rejects(t.call("write_file", { path: ".env", content: "DB_PASSWORD=[secret DB_PASSWORD]" }), {
      message: /holds \[secret DB_PASSWORD\]/,
    });
    assert.equal(await read("a.yaml"), REAL);
  });

  await step("by a script that has it in its text, before any file is emptied", async () => {
    const code = `open("a.yaml", "w").write(${JSON.stringify(SEEN)})`;
    const scripts = [
      [code, {}],
      [code, { engine: "native" }],
      ['open("a.yaml", "w").write(inputs["text"])', { inputs: { text: SEEN } }],
      [`text = ${JSON.stringify(SEEN)}`, { session: "later" }],
    ];
    for (const [code, options] of scripts) assert.match((await t.python(code, options)).error, REASON);
    assert.equal(await read("a.yaml"), REAL);
  });

  await step("other work goes on", async () => {
    assert.equal((await t.python('"[secret MY_TOKEN]" in open("log.txt").read()')).result, true);

    await t.call("patch", { path: "a.yaml", old_string: "port: 1", new_string: "port: 3" });
    await t.python('text = open("a.yaml").read(); open("b.yaml", "w").write(text)');
    assert.equal(await read("b.yaml"), "token: made-up-value\nport: 3\n");

    await t.call("write_file", { path: "log.txt", content: `${SEEN}See [secret NAME].` });
    await t.call("patch", { path: "log.txt", old_string: "[secret MY_TOKEN]", new_string: "none" });
    assert.equal(await read("log.txt"), "token: none\nport: 2\nSee [secret NAME].");
  });
});
