import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { cleanRoot } from "../../../runtime/process/old_temporary_files.ts";
import { temporaryFolder } from "../../../runtime/process/reaper.ts";
import { eventually } from "../../support/processes.ts";
import { scratchFolder } from "../../support/runtime.ts";

const DAY_MS = 24 * 3600 * 1000;
const TOKEN = "0123456789abcdef0123";

async function leftAfter(root, times) {
  cleanRoot(root, times);
  await eventually(() => !readdirSync(root).some((name) => name.startsWith("old-")), "the old files are removed");
  return readdirSync(root, { recursive: true }).filter((path) => path.split("/").length <= 2).sort();
}

Deno.test("each kind of temporary file is removed in its time, and nothing behind a link", async () => {
  await using outside = await scratchFolder({ kept: "" });
  await using root = await scratchFolder({
    "operator/talaria-1/deep/file": "",
    "operator/talaria-processes-0-1/shared/proc_1/log": "secret",
    "rows-123456/row/file": "",
  });
  Deno.mkdirSync(join(root.path, TOKEN));
  Deno.symlinkSync(outside.path, join(root.path, "operator/link"));
  const after = (days, bootedAt = 0) => leftAfter(root.path, { now: Date.now() + days * DAY_MS, bootedAt });

  const owners = [TOKEN, "operator", "operator/link", "operator/talaria-1"];
  const records = "operator/talaria-processes-0-1";
  assert.deepEqual(await after(0, Date.now() + 1000), [...owners, records, "rows-123456", "rows-123456/row"]);
  assert.deepEqual(await after(2), [...owners, records]);
  assert.deepEqual(await after(31), ["operator", records]);
  assert.deepEqual(await after(2, Date.now() + DAY_MS), ["operator"]);
  assert.deepEqual(readdirSync(outside.path), ["kept"]);
});

Deno.test("a folder stays while anything deep in it is new, or while its process runs", async () => {
  await using inUse = await temporaryFolder("rows-");
  await using root = await scratchFolder({ "operator/old/file": "", "operator/used/deep/file": "" }, "/var/tmp");
  const moved = join(root.path, basename(inUse.path));

  // Deno gives the time of a change in whole seconds.
  const nextSecond = Math.ceil((Date.now() + 1) / 1000) * 1000;
  await new Promise((resolve) => setTimeout(resolve, nextSecond + 50 - Date.now()));
  const now = nextSecond + 30 * DAY_MS;
  Deno.writeTextFileSync(join(root.path, "operator/used/deep/file"), "new");

  Deno.renameSync(inUse.path, moved);
  assert.deepEqual(await leftAfter(root.path, { now, bootedAt: 0 }), ["operator", "operator/used", basename(moved)]);
});
