import assert from "node:assert/strict";
import { mockMachine } from "../../../support/machine.ts";
import { ProcessFolder } from "../../../../tools/terminal/process/process_folder.ts";

Deno.test("a request ends even if its shell's group is never seen to empty", async () => {
  const start = () => ({
    stdin: new WritableStream(),
    stdout: new Blob(["ok\0watcher\0\n"]).stream(),
    stderr: new Blob().stream(),
    exited: Promise.resolve(0),
    gone: () => new Promise(() => {}),
  });
  const folder = new ProcessFolder(
    { principal: { owner: "local" }, machine: mockMachine({ workspace: "/", terminal: { start } }) },
    "/",
  );
  const { signal } = new AbortController();
  const heard = [];

  const [answer] = await Promise.all([
    folder.request("list", {}, signal),
    folder.handshake("watchdog", {}, signal, (fields) => heard.push(...fields)),
  ]);
  assert.deepEqual([answer, heard], [["watcher"], ["watcher"]]);
});
