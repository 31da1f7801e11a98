import assert from "node:assert/strict";
import { join } from "node:path";
import { writeAtomically } from "../../../runtime/lib/fs.ts";
import { scratchFolder } from "../../support/runtime.ts";

const NEW = new TextEncoder().encode("new");
const namesIn = (folder) => Array.from(Deno.readDirSync(folder), ({ name }) => name).sort();
const modeOf = (path) => Deno.statSync(path).mode & 0o7777;

Deno.test("writeAtomically makes a new file private, and keeps the mode and owner of one that exists", async () => {
  await using folder = await scratchFolder({ old: "old" });
  const [old, created] = [join(folder.path, "old"), join(folder.path, "created")];
  if (Deno.uid() === 0) Deno.chownSync(old, 1234, 1234);
  Deno.chmodSync(old, 0o666);
  const { uid, gid } = Deno.statSync(old);

  for (const path of [old, created]) await writeAtomically(path, [NEW, NEW], { isDurable: true });

  assert.deepEqual([modeOf(old), modeOf(created)], [0o666, 0o600]);
  assert.deepEqual([Deno.statSync(old).uid, Deno.statSync(old).gid], [uid, gid]);
  assert.equal(Deno.readTextFileSync(old), "newnew");
});

Deno.test("writeAtomically leaves the old content and no temporary file when it fails", async () => {
  await using folder = await scratchFolder({ a: "old" });
  function* failing() {
    yield NEW;
    throw new Error("The source failed.");
  }

  await assert.rejects(writeAtomically(join(folder.path, "a"), failing()), { message: "The source failed." });

  assert.deepEqual([namesIn(folder.path), Deno.readTextFileSync(join(folder.path, "a"))], [["a"], "old"]);
});

Deno.test("writeAtomically removes the temporary file of a killed writer, but not that of a live one", async () => {
  await using folder = await scratchFolder({ [`.talaria-1-${crypto.randomUUID()}.tmp`]: "half" });
  async function* interrupted() {
    yield NEW;
    await writeAtomically(join(folder.path, "b"), [NEW]);
  }

  await writeAtomically(join(folder.path, "a"), interrupted());

  assert.deepEqual(namesIn(folder.path), ["a", "b"]);
});
