import assert from "node:assert/strict";
import { join } from "node:path";
import { approver, exists } from "../../support/approver.ts";
import { scratchFolder, testRuntime } from "../../support/runtime.ts";

Deno.test("deny and confirm rules see through the spelling of a path", async () => {
  for (const list of ["always_deny", "require_confirmation"]) {
    const config = { approval: { [list]: ['^read_file \\{"path":"private/', "^patch .*File: private/"] } };
    await using t = await testRuntime({ config, files: { "private/a": "a", "public/a": "b" } });
    await Deno.symlink("private", join(t.workspace, "link"));
    const byRule = { code: "denied", message: new RegExp(list) };

    for (const path of ["private/a", "./private/a", "public/../private//a", join(t.workspace, "private/a"), "link/a"]) {
      await assert.rejects(t.call("read_file", { path }), byRule, path);
      await assert.rejects(t.call("patch", { patch: `*** Delete File: ${path}` }), byRule, path);
    }
    await assert.rejects(t.call("read_file", { path: "a b/../private/a" }), byRule);
    assert.equal((await t.call("read_file", { path: "./public/a" })).content, "b");
  }
});

Deno.test("an allow rule covers a path only if it also matches where the path leads", async () => {
  await using outside = await scratchFolder();
  const always_allow = ['^\\w+ \\{"path":"docs/', `^write_file \\{"path":"${RegExp.escape(outside.path)}/open/`];
  const config = { approval: { always_allow, require_confirmation: [".*"] } };
  await using t = await testRuntime({ config, files: { "docs/a": "" } });
  await Deno.symlink(outside.path, join(t.workspace, "docs/link"));

  for (const path of ["docs/b", "docs/sub/../c", `${outside.path}/open/d`]) {
    await t.call("write_file", { path, content: "" });
  }
  await t.call("list_files", { path: "docs/" });

  for (const path of [`docs/../..${outside.path}/x`, "docs/../x", "docs/link/x", `${outside.path}/open/../x`]) {
    await assert.rejects(t.call("write_file", { path, content: "" }), { code: "denied" }, path);
  }
  assert.deepEqual([await exists(join(outside.path, "open/d")), await exists(join(outside.path, "x"))], [true, false]);
});

Deno.test("always covers the file that was approved, not the link that led to it", async () => {
  const { approve, asked } = approver("always", "deny");
  const config = { approval: { require_confirmation: ["^read_file "] } };
  await using t = await testRuntime({ config, approve, files: { a: "a", b: "b" } });
  const link = join(t.workspace, "link");
  await Deno.symlink("a", link);

  for (const path of ["link", "./a"]) await t.js("await tools.read_file(inputs)", { inputs: { path } });
  assert.equal(asked.length, 1);

  await Deno.remove(link);
  await Deno.symlink("b", link);
  await assert.rejects(t.call("read_file", { path: "link" }), { code: "denied" });
});
