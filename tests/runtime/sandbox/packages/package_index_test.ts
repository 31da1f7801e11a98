import assert from "node:assert/strict";
import { join } from "node:path";
import { scratchFolder } from "../../../support/runtime.ts";

const PROGRAM = `
import { indexOfPip } from "${import.meta.resolve("../../../../runtime/sandbox/packages/package_index.ts")}";
console.log(await indexOfPip("python3", new AbortController().signal).catch((error) => error.message));`;

async function printed(program, args, env) {
  const { stdout } = await new Deno.Command(program, { args, env }).output();
  return new TextDecoder().decode(stdout).trim();
}

const indexWith = (env) => printed(Deno.execPath(), ["eval", PROGRAM], { PIP_INDEX_URL: "", ...env });
const hasPip = await printed("python3", ["-I", "-m", "pip", "--version"]).then(Boolean, () => false);

Deno.test({ name: "the default index is the one that pip is set to use", ignore: !hasPip }, async () => {
  await using folder = await scratchFolder({ "pip.conf": "[global]\nindex-url = https://mirror.invalid/simple\n" });
  const PIP_CONFIG_FILE = join(folder.path, "pip.conf");

  assert.equal(await indexWith({ PIP_CONFIG_FILE }), "https://mirror.invalid/simple");
  assert.equal(await indexWith({ PIP_CONFIG_FILE, PIP_INDEX_URL: "http://other.invalid/" }), "http://other.invalid/");
});

Deno.test("with no pip, the error says what to set", async () => {
  assert.match(await indexWith({ PATH: "/nowhere" }), /no pip here.*sandbox\.python\.index_url/);
});
