import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { FramedChild } from "../../../runtime/process/framed_child.ts";
import { encodeFrame, Kind } from "../../../runtime/process/frames.ts";
import { eventually } from "../../support/processes.ts";
import { scratchFolder } from "../../support/runtime.ts";

Deno.test("a frame that a process sent before it was taken over reaches its new owner", async () => {
  await using folder = await scratchFolder({ frame: encodeFrame(Kind.ready, 0, "") });
  const pipes = { stdin: "piped", stdout: "piped", stderr: "piped" };
  const options = { args: ["-c", "cat frame; touch sent"], cwd: folder.path, detached: true, ...pipes };
  const process = new Deno.Command("sh", options).spawn();
  await eventually(() => existsSync(join(folder.path, "sent")), "the frame is sent");

  await using child = await FramedChild.spawn({ spawn: () => process }, undefined);
  // The child reaches its owner through several async functions.
  for (let step = 0; step < 100; step++) await Promise.resolve();

  const kinds = [];
  child.onFrame = ({ kind }) => kinds.push(kind);
  assert.deepEqual([await child.ended, kinds], ["exited with status 0", [Kind.ready]]);
});

Deno.test("a process is not left running if the reaper cannot be started", async () => {
  const pipes = { stdin: "piped", stdout: "piped", stderr: "piped" };
  const process = new Deno.Command("sleep", { args: ["5"], detached: true, ...pipes }).spawn();
  const reaper = { guard: () => Promise.reject(new Error("Too many open files")) };

  await assert.rejects(FramedChild.spawn({ spawn: () => process }, reaper), /Too many open files/);
  assert.equal((await process.status).signal, "SIGKILL");
});
