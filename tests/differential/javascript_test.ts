import assert from "node:assert/strict";
import { stripTypeScriptTypes } from "node:module";
import { join } from "node:path";
import { treeOf } from "../files/support.ts";
import { findProgram } from "../support/programs.ts";
import { scratchFolder, testRuntime } from "../support/runtime.ts";
import { testServer } from "../support/server.ts";
import { files } from "./javascript_workspace.ts";
import { refill } from "./refill.ts";

const PIPELINES = join(import.meta.dirname, "javascript");
const FILE_SCRIPTS = join(PIPELINES, "files");
const SHIM = join(import.meta.dirname, "javascript_shim.cjs");

const inputs = { region: "north", threshold: 100, tags: ["a b", "ü"] };

function scriptsIn(folder) {
  return Array.from(Deno.readDirSync(folder)).flatMap(({ name, isFile }) => isFile ? name : []).sort();
}

async function onNode(source, language) {
  await using twin = await testServer({ files });
  const code = language === "typescript" ? stripTypeScriptTypes(source, { mode: "transform" }) : source;

  const env = { PATH: Deno.env.get("PATH") };
  const node = new Deno.Command("node", { args: [SHIM], clearEnv: true, env, stdin: "piped", stdout: "piped" }).spawn();
  await new Blob([JSON.stringify({ url: twin.url, token: twin.token, code, inputs })]).stream().pipeTo(node.stdin);

  const { stdout, success } = await node.output();
  return { output: new TextDecoder().decode(stdout), success };
}

Deno.test("a JavaScript script does the same as on Node", { ignore: !findProgram("node") }, async ({ step }) => {
  await using t = await testRuntime();

  for (const name of scriptsIn(PIPELINES)) {
    await step(name, async () => {
      const code = await Deno.readTextFile(join(PIPELINES, name));
      const language = name.endsWith(".ts") ? "typescript" : "javascript";

      await refill(t.workspace, files);
      const [native, run] = await Promise.all([onNode(code, language), t.js(code, { language, inputs })]);

      assert.equal(run.error, null);
      assert.ok(native.success && native.output !== "");
      assert.equal(run.output, native.output);
    });
  }

  // These use no tools, so Node runs each as the file that it is.
  for (const name of scriptsIn(FILE_SCRIPTS)) {
    await step(name, async () => {
      const code = await Deno.readTextFile(join(FILE_SCRIPTS, name));
      await using twin = await scratchFolder({ ...files, [name]: code });
      await refill(t.workspace, { ...files, [name]: code });

      const node = new Deno.Command("node", { args: [name], cwd: twin.path, env: { NO_COLOR: "1" } });
      const [native, run] = await Promise.all([node.output(), t.js(code)]);

      assert.ok(native.success && native.stdout.length > 0, new TextDecoder().decode(native.stderr));
      assert.equal(run.error, null);
      assert.equal(run.output.replaceAll(t.workspace, twin.path), new TextDecoder().decode(native.stdout));
      assert.deepEqual(treeOf(t.workspace), treeOf(twin.path));
    });
  }
});
