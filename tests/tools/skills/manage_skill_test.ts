import assert from "node:assert/strict";
import { join } from "node:path";
import { skillText, withSkills } from "./with_skills.ts";

Deno.test("skill_manage takes a skill from creation to deletion", async () => {
  await using t = await withSkills();
  const file_path = "scripts/win/go.bat";

  assert.deepEqual(await t.manage("create", "deploy", { category: "ops", content: skillText("deploy") }), {
    success: true,
    message: "Created the skill ops/deploy.",
    path: "ops/deploy",
  });
  await t.manage("edit", "deploy", { content: skillText("deploy", { body: "go go\n" }) });
  await t.manage("patch", "deploy", { old_string: "go", new_string: "run", replace_all: true });
  assert.equal(await t.text("ops/deploy/SKILL.md"), skillText("deploy", { body: "run run\n" }));

  await t.manage("write_file", "deploy", { file_path, file_content: "old\r\n" });
  await t.manage("write_file", "deploy", { file_path, file_content: "a\r\nb\r\n" });
  await t.manage("patch", "deploy", { file_path, old_string: "a\r\nb", new_string: "b\r\nc" });
  assert.equal(await t.text(`ops/deploy/${file_path}`), "b\r\nc\r\n");

  await t.manage("remove_file", "deploy", { file_path });
  assert.deepEqual(t.namesIn("ops/deploy"), ["SKILL.md"]);

  assert.deepEqual(await t.manage("delete", "deploy"), { success: true, message: "Deleted the skill ops/deploy." });
  assert.deepEqual(t.namesIn("."), []);
});

Deno.test("a refused action says why and changes nothing", async () => {
  const content = skillText("deploy");
  await using t = await withSkills({ "ops/deploy/SKILL.md": content });

  const refusals = [
    ["create", "new", {}, /^create needs content\.$/],
    ["create", "new", { content: "Just text" }, /must start with front matter/],
    ["create", "new", { content: skillText("") }, /needs a name/],
    ["create", "new", { content: skillText("new", { body: "" }) }, /has no instructions/],
    ["create", "new", { content: skillText("new", { description: "x".repeat(1025) }) }, /over 1024 characters/],
    ["create", "new", { content: content + "x".repeat(1024 * 1024) }, /over 1 MiB/],
    ["create", "deploy", { content }, /ops\/deploy exists/],
    ["create", "ops", { content }, /ops is a category/],
    ["create", "new", { content, category: "ops/deploy" }, /is a skill/],
    ["edit", "deploy", { content, file_path: "references/a.md" }, /use write_file/],
    ["patch", "deploy", { old_string: "deploy", new_string: "x" }, /matches 2 places/],
    ["patch", "deploy", { old_string: "absent", new_string: "x" }, /was not found/],
    ["patch", "deploy", { old_string: "description", new_string: "x" }, /needs a description/],
    ["patch", "deploy", { old_string: "a", new_string: "b", file_path: "assets/a" }, /There is no file/],
    ["write_file", "deploy", { file_path: "SKILL.md", file_content: "" }, /must be under one of/],
    ["write_file", "deploy", { file_path: "assets/a", file_content: "\0" }, /NUL/],
    ["remove_file", "deploy", { file_path: "assets/a" }, /There is no file/],
    ["delete", "deploy", { file_path: "assets/a" }, /use remove_file/],
    ["delete", "deploy", { absorbed_into: "other" }, /No skill is named "other"/],
    ["delete", "deploy", { absorbed_into: "ops/deploy" }, /another skill/],
    ["delete", "ops", {}, /No skill is named "ops"/],
  ];
  for (const [action, name, rest, message] of refusals) await assert.rejects(t.manage(action, name, rest), { message });

  assert.deepEqual([t.namesIn("."), t.namesIn("ops/deploy")], [["ops"], ["SKILL.md"]]);
  assert.equal(await t.text("ops/deploy/SKILL.md"), content);
});

Deno.test("names, categories and paths cannot leave the skill's folder", async () => {
  const content = skillText("a");
  await using t = await withSkills({ "a/SKILL.md": content, "b/SKILL.md": content });
  const code = "invalid_arguments";

  for (const path of ["..", "../b", "assets/../../b/SKILL.md", "assets\\..\\..\\b", t.pathOf("b"), "assets/\0"]) {
    await assert.rejects(t.view(path), { code: "not_found" });
    await assert.rejects(t.manage("delete", path), { code: "not_found" });
    await assert.rejects(t.view("a", path), { code });
    await assert.rejects(t.manage("create", path, { content }), { code });
    await assert.rejects(t.manage("create", "new", { content, category: path }), { code });
    await assert.rejects(t.manage("write_file", "a", { file_path: path, file_content: "" }), { code });
    await assert.rejects(t.manage("remove_file", "a", { file_path: path }), { code });
  }
  assert.deepEqual(t.namesIn("."), ["a", "b"]);
});

Deno.test("no link is followed, and removing one leaves its target", async () => {
  const content = skillText("a");
  await using t = await withSkills({ "a/SKILL.md": content, "a/assets/x": "" }, { files: { "SKILL.md": content } });
  const outside = join(t.workspace, "SKILL.md");
  await Deno.symlink(t.workspace, t.pathOf("linked"));
  await Deno.symlink(t.workspace, t.pathOf("a/references"));
  await Deno.symlink(outside, t.pathOf("a/assets/link"));
  await Deno.symlink(join(t.workspace, "absent"), t.pathOf("a/assets/dangling"));
  const code = "denied";

  for (const file_path of ["references/SKILL.md", "assets/link", "assets/dangling"]) {
    await assert.rejects(t.view("a", file_path), { code });
    await assert.rejects(t.manage("write_file", "a", { file_path, file_content: "" }), { code });
    await assert.rejects(t.manage("patch", "a", { file_path, old_string: "Do", new_string: "" }), { code });
  }
  await assert.rejects(t.manage("remove_file", "a", { file_path: "references/SKILL.md" }), { code });
  await assert.rejects(t.manage("edit", "linked", { content }), { code });
  await assert.rejects(t.manage("create", "new", { content, category: "linked" }), { code: "invalid_arguments" });

  assert.deepEqual((await t.view("a")).linked_files, { assets: ["assets/x"] });
  assert.deepEqual((await t.list()).broken, [
    { name: "linked", category: null, error: "linked is a link, and skills follow none. Put a copy in its place." },
  ]);

  await t.manage("remove_file", "a", { file_path: "assets/link" });
  for (const name of ["a", "linked"]) await t.manage("delete", name);
  assert.deepEqual([t.namesIn("."), await Deno.readTextFile(outside)], [[], content]);
});

Deno.test("of parallel creations one wins, and parallel patches all count", async () => {
  await using t = await withSkills();
  const letters = ["A", "B", "C", "D"];
  const content = skillText("x", { body: "<A><B><C><D>" });

  const made = await Promise.allSettled(["p", "q"].map((category) => t.manage("create", "x", { category, content })));
  assert.deepEqual(made.map(({ status }) => status).sort(), ["fulfilled", "rejected"]);

  await Promise.all(letters.map((one) => t.manage("patch", "x", { old_string: `<${one}>`, new_string: one })));
  assert.equal((await t.view("x")).content, skillText("x", { body: "ABCD" }));
});
