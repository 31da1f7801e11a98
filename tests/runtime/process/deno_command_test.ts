import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { join } from "node:path";
import { denoCommand } from "../../../runtime/process/deno_command.ts";
import { NO_PERMISSIONS } from "../../../runtime/process/permissions.ts";
import { scratchFolder } from "../../support/runtime.ts";

const PROBE = `console.log(Deno.args.map((path) => Deno.permissions.querySync({ name: "read", path }).state).join());`;

Deno.test("the longer of two paths decides, however the other paths sort", async () => {
  await using scratch = await scratchFolder({ "probe.js": PROBE });
  const below = (...paths) => paths.map((path) => join(scratch.path, path));

  for (const [workspace, granted] of [["a", "b"], ["a", "z"], ["z", "a"], ["y", "z"]]) {
    const child = denoCommand({
      entry: join(scratch.path, "probe.js"),
      args: below("m/plugins/p/mod.ts", "m/secret", `${workspace}/closed/file`, granted),
      permissions: {
        ...NO_PERMISSIONS,
        read: below(workspace, "m/plugins/p", granted),
        denyRead: below("m", `${workspace}/closed`),
      },
    }, scratch.path).spawn();
    await child.stdin.close();

    const states = new TextDecoder().decode((await child.output()).stdout).trim().split(",");
    assert.deepEqual(
      states.map((state) => state === "granted"),
      [true, false, false, true],
      `${workspace}, ${granted}`,
    );
  }
});

Deno.test("the files that hold permissions with commas do not pile up", async () => {
  await using cache = await scratchFolder();
  const prepare = (path) =>
    denoCommand({ entry: "main.ts", permissions: { ...NO_PERMISSIONS, read: [path] } }, cache.path);
  const files = () => globSync(join(cache.path, "deno", "*", "*.json"));

  prepare("/a,1");
  const [old] = files();
  Deno.utimeSync(old, 0, 0);
  prepare("/a,2");
  prepare("/a,3");
  assert.deepEqual([files().length, files().includes(old)], [2, false]);
});
