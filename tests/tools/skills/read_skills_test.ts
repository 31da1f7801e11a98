import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { skillsTools } from "../../../tools/skills/mod.ts";
import { skillText, withSkills } from "./with_skills.ts";

Deno.test("skills_list gives every skill, or those of a category", async () => {
  await using t = await withSkills({
    "notes/SKILL.md": skillText("notes"),
    "ops/deploy/SKILL.md": skillText("deploy"),
    "ops/db/backup/SKILL.md": skillText("backup"),
    "ops/DESCRIPTION.md": "Not a skill.",
    ".hub/cached/SKILL.md": skillText("cached"),
  });

  assert.deepEqual(await t.list(), {
    success: true,
    skills: [
      { name: "notes", description: "About notes.", category: null },
      { name: "backup", description: "About backup.", category: "ops/db" },
      { name: "deploy", description: "About deploy.", category: "ops" },
    ],
    categories: ["ops/db", "ops"],
    count: 3,
    broken: [],
  });
  assert.deepEqual([(await t.list("ops")).count, (await t.list("op")).count], [2, 0]);
});

Deno.test("a broken skill is reported, hides no other, and can be read unparsed", async () => {
  await using t = await withSkills({
    "bare/SKILL.md": "# No front matter",
    "binary/SKILL.md": new Uint8Array([0x89, 0x50]),
    "colon/SKILL.md": skillText("colon", { description: "Use when: asked" }),
    "good/SKILL.md": skillText("good"),
    "lower/skill.md": skillText("lower"),
    "mute/SKILL.md": "---\n---\nBody\n---\n",
  });
  const { skills, broken } = await t.list();

  assert.deepEqual(skills.map(({ name }) => name), ["good"]);
  assert.deepEqual(broken.map(({ error }) => error), [
    "bare/SKILL.md must start with front matter: a --- line, name: and description: lines, and a --- line.",
    "binary/SKILL.md:1: This is not valid UTF-8. Save the file as UTF-8.",
    'colon/SKILL.md:3: Invalid YAML. Nested mappings are not allowed in compact mappings. Text with ": " in it needs quotes.',
    "There is no lower/SKILL.md. Spell its name in that case.",
    "The front matter of mute/SKILL.md needs a description, as text.",
  ]);
  await assert.rejects(t.view("bare"), { code: "failed", message: /^The skill is broken\./ });
  assert.equal((await t.view("bare", "SKILL.md")).content, "# No front matter");
});

Deno.test("a SKILL.md saved on Windows is read", async () => {
  const text = `\ufeff${skillText("x", { description: "Café" }).replaceAll("\n", "\r\n")}`;
  await using t = await withSkills({ "a/SKILL.md": text, "b/SKILL.md": Buffer.from(text, "utf16le") });

  assert.deepEqual((await t.list()).skills.map(({ description }) => description), ["Café", "Café"]);
});

Deno.test("skill_view gives the instructions, then each file", async () => {
  const content = skillText("deploy", { more: "metadata:\n  hermes:\n    tags: [ci, 2024]\n" });
  await using t = await withSkills({
    "ops/deploy/SKILL.md": content,
    "ops/deploy/references/api.md": "The API",
    "ops/deploy/assets/logo.png": new Uint8Array([0x89, 0x50, 0]),
    "ops/deploy/big.txt": "x".repeat(1024 * 1024 + 1),
  });

  assert.deepEqual(await t.view("deploy"), {
    success: true,
    name: "deploy",
    description: "About deploy.",
    content,
    path: "ops/deploy/SKILL.md",
    tags: ["ci", "2024"],
    linked_files: { assets: ["assets/logo.png"], other: ["big.txt"], references: ["references/api.md"] },
    readiness_status: "available",
  });
  assert.deepEqual(await t.view("deploy", "./references/api.md"), {
    success: true,
    name: "deploy",
    file: "references/api.md",
    file_type: ".md",
    content: "The API",
    is_binary: false,
  });

  await assert.rejects(t.view("deploy", "assets/logo.png"), {
    code: "failed",
    message: /^assets\/logo\.png is not UTF-8 or UTF-16 text \(3 bytes\)/,
  });
  await assert.rejects(t.view("deploy", "big.txt"), { code: "limit_exceeded", message: /has 1048577 bytes/ });
  await assert.rejects(t.view("deploy", "none.md"), { code: "not_found" });
  await assert.rejects(t.view("deploy", "assets"), { code: "invalid_arguments" });
});

Deno.test("a skill is found by its path, its folder or its declared name", async () => {
  await using t = await withSkills({ "a/run/SKILL.md": skillText("run"), "b/run/SKILL.md": skillText("jog") });

  assert.equal((await t.view("a/run")).path, "a/run/SKILL.md");
  assert.equal((await t.view("jog")).path, "b/run/SKILL.md");
  await assert.rejects(t.view("run"), { message: '2 skills are named "run". Give one of: a/run, b/run.' });
  await assert.rejects(t.view("rnu"), { message: 'No skill is named "rnu". The nearest names are: run.' });
});

Deno.test("the briefing is a short index of the skills that work here", async () => {
  await using t = await withSkills({
    "broken/SKILL.md": "",
    "long/SKILL.md": skillText("long", { description: `|\n  two\n  ${"x".repeat(200)}` }),
    "ops/deploy/SKILL.md": skillText("deploy"),
    "other/SKILL.md": skillText("other", { more: "platforms: [plan9]\n" }),
  });

  assert.deepEqual((await skillsTools({ home: t.home })[0].briefing({ principal: { owner: "local" } })).split("\n"), [
    "SKILLS (if one fits the task, read it first with skill_view)",
    `- long: two ${"x".repeat(115)}…`,
    "- ops/deploy: About deploy.",
  ]);
  assert.equal((await t.view("other")).readiness_status, "unsupported");
  assert.equal(await skillsTools({ home: t.workspace })[0].briefing({ principal: { owner: "local" } }), undefined);
});

Deno.test("safe keeps the tools that only read", async () => {
  await using t = await withSkills({}, { toolsets: ["skills", "safe"] });

  assert.deepEqual(t.runtime.listTools().map(({ name }) => name).sort(), ["skill_view", "skills_list"]);
  assert.equal((await t.list()).count, 0);
});

Deno.test("a disabled skill is neither listed nor shown, under any of its names", async () => {
  const files = { "a/SKILL.md": skillText("a"), "ops/b/SKILL.md": skillText("declared"), "c/SKILL.md": skillText("c") };
  await using t = await withSkills(files, { config: { skills: { disabled: ["a", "declared"] } } });

  assert.deepEqual((await t.list()).skills.map(({ name }) => name), ["c"]);
  await assert.rejects(t.view("a"), { code: "denied", message: /skills.disabled/ });
  await assert.rejects(t.view("ops/b", "SKILL.md"), { code: "denied" });
});
