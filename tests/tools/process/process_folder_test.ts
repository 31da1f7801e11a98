import assert from "node:assert/strict";
import { ProcessFolder } from "../../../tools/process/process_folder.ts";

Deno.test("a conversation ends even if its shell's group is never seen to empty", async () => {
  const shell = {
    stdin: new WritableStream(),
    stdout: new Blob(["ok\0watcher\0\n"]).stream(),
    stderr: new Blob().stream(),
    exited: Promise.resolve(0),
    gone: () => new Promise(() => {}),
  };
  const scope = { principal: { owner: "local" }, site: { workspace: "/", terminal: { start: () => shell } } };
  const heard = [];

  // The wait's own timer would not keep the test alive.
  const alive = setInterval(() => {}, 100);
  await new ProcessFolder(scope, "/").converse(
    "tether",
    {},
    new AbortController().signal,
    (fields) => heard.push(fields),
  );
  clearInterval(alive);
  assert.deepEqual(heard, [["watcher"]]);
});
