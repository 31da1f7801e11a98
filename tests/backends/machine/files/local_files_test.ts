import assert from "node:assert/strict";
import { createLocalFiles } from "../../../../backends/machine/files/local_files.ts";
import { scratchFolder } from "../../../support/runtime.ts";
import { testFileBackend } from "./file_backend_contract.ts";

testFileBackend("localFiles", () => createLocalFiles());

Deno.test("localFiles works in a process that may touch one folder and nothing else", async () => {
  const program = `
    import { createLocalFiles } from "${import.meta.resolve("../../../../backends/machine/files/local_files.ts")}";
    const localFiles = createLocalFiles();
    const [root, outside] = Deno.args;

    for (const byte of [1, 2]) await localFiles.write(root + "/d/a", { bytes: Uint8Array.of(byte) });
    const { bytes } = await localFiles.read(root + "/d/a", { maxBytes: 9 });
    await localFiles.remove(root + "/d/a");
    const { entries } = await localFiles.list(root, { maxEntries: 9 });
    const refusal = await localFiles.read(outside, { maxBytes: 9 }).catch((error) => error.code);
    console.log(JSON.stringify([bytes[0], entries.length, refusal]));`;

  await using root = await scratchFolder();
  await using other = await scratchFolder({ "main.js": program });
  const main = `${other.path}/main.js`;
  const grants = [`--allow-read=${root.path}`, `--allow-write=${root.path}`];
  const args = ["run", "--no-config", "--no-npm", "--no-prompt", ...grants, main, root.path, main];

  const { stdout, stderr } = await new Deno.Command(Deno.execPath(), { args }).output();
  assert.equal(new TextDecoder().decode(stdout), '[2,1,"denied"]\n', new TextDecoder().decode(stderr));
});
