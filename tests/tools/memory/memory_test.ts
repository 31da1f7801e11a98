import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { join } from "node:path";
import { memoryConfig } from "../../../tools/memory/config.ts";
import { memoryTools } from "../../../tools/memory/mod.ts";
import { scratchFolder, testRuntime } from "../../support/runtime.ts";

const FILE = "memories/MEMORY.md";

async function withMemory(stored, memory = {}) {
  const homeFiles = stored === undefined ? {} : { [FILE]: stored };
  const t = await testRuntime({ toolsets: ["memory"], homeFiles, config: { memory } });

  return {
    ...t,
    add: (content, target) => t.call("memory", { action: "add", target, content }),
    replace: (old_text, content) => t.call("memory", { action: "replace", old_text, content }),
    remove: (old_text) => t.call("memory", { action: "remove", old_text }),
    entries: async () => (await t.call("memory", { action: "read" })).entries,
    text: (file = FILE) => Deno.readTextFile(join(t.home, file)),
  };
}

Deno.test("memory adds, replaces and removes entries in Hermes' format", async () => {
  await using t = await withMemory();
  assert.deepEqual(await t.entries(), []);

  await t.add("Uses pnpm");
  assert.deepEqual(await t.add(" Deploys on\r\nFridays\n"), {
    success: true,
    target: "memory",
    entries: ["Uses pnpm", "Deploys on\nFridays"],
    usage: "1% — 30/2,200 chars",
    entry_count: 2,
    message: "Entry added.",
  });
  assert.equal((await t.add("Uses pnpm")).message, "Entry already exists (no duplicate added).");
  assert.equal(await t.text(), "Uses pnpm\n§\nDeploys on\nFridays");

  assert.deepEqual((await t.replace("pnpm", "Uses $& deno")).entries, ["Uses $& deno", "Deploys on\nFridays"]);
  assert.deepEqual((await t.remove("Fridays")).entries, ["Uses $& deno"]);

  assert.equal((await t.add("Is Ada", "user")).usage, "0% — 6/1,375 chars");
  assert.deepEqual([await t.text(), await t.text("memories/USER.md")], ["Uses $& deno", "Is Ada"]);
});

Deno.test("old_text must pick out one entry", async () => {
  await using t = await withMemory("tea\n§\ngreen tea\n§\ntwin\n§\ntwin\n§\ncafe\u0301 au lait");

  await assert.rejects(t.remove("ea"), {
    code: "invalid_arguments",
    message: '2 entries contain "ea": "tea", "green tea". Give old_text that only one of them contains.',
  });
  await assert.rejects(t.remove("milk"), { code: "not_found" });
  await assert.rejects(t.remove(" "), { message: "remove needs old_text, and it cannot be blank." });

  for (const text of ["tea", "twi", "caf\u00e9"]) await t.remove(text);
  assert.deepEqual(await t.entries(), ["green tea", "twin"]);
  assert.deepEqual((await t.replace("green", "twin")).entries, ["twin"]);
});

Deno.test("the limit counts characters and separators", async () => {
  await using t = await withMemory(undefined, { memory_char_limit: 10 });

  await t.add("😀😀😀😀");
  await assert.rejects(t.add("abcd"), { code: "limit_exceeded", message: /from 4 to 11 characters.* limit is 10\./ });
  assert.equal((await t.add("abc")).usage, "100% — 10/10 chars");
});

Deno.test("a file that is over the limit is read whole, and can shrink but not grow", async () => {
  await using t = await withMemory("first entry\n§\nsecond entry\n§\nthird entry", { memory_char_limit: 10 });

  await assert.rejects(t.add("x"), { code: "limit_exceeded" });
  await assert.rejects(t.replace("first", "a longer first entry"), { code: "limit_exceeded" });
  await t.replace("first", "1st");

  assert.equal((await t.remove("second")).usage, "170% — 17/10 chars");
  assert.equal(await t.text(), "1st\n§\nthird entry");
});

Deno.test("content cannot split into entries or spoil the file", async () => {
  await using t = await withMemory();
  const contents = ["a\n§\nb", "§", "§\nc", "d\n§", "e\n § \n§\nf", "g\n\\§\nh", "see § 12", "i\u2028§\u2028j"];

  for (const content of contents) await t.add(content);
  await assert.rejects(t.add("a\0b"), { code: "invalid_arguments", message: /NUL/ });

  assert.deepEqual(await t.entries(), contents);
  assert.equal((await t.text()).split("\n§\n").length, contents.length);
});

const EDITED = {
  "a byte order mark": ["\ufeffcafé\n§\ntea\n", "\n"],
  "Windows line ends": ["café\r\n§\r\ntea\r\n", "\r\n"],
  "UTF-16": [Buffer.from("\ufeffcafé\r\n§\r\ntea", "utf16le"), "\r\n"],
  "loose separators": ["§\n\ncafé\n\n § \n§\n\ntea\n§", "\n"],
};

for (const [form, [stored, end]] of Object.entries(EDITED)) {
  Deno.test(`a file with ${form} keeps its entries`, async () => {
    await using t = await withMemory(stored);
    assert.deepEqual(await t.entries(), ["café", "tea"]);

    await t.add("milk");
    assert.equal(await t.text(), ["café", "§", "tea", "§", "milk"].join(end));
  });
}

Deno.test("a file in an unknown encoding is reported and left alone", async () => {
  const stored = Buffer.from("tea\n§\ncafé", "latin1");
  await using t = await withMemory(stored);

  await assert.rejects(t.add("milk"), { code: "failed", message: /MEMORY\.md:2: .* Save the file as UTF-8\.$/ });
  assert.deepEqual([...await Deno.readFile(join(t.home, FILE))], [...stored]);
});

Deno.test("settings turn a target or the tool off, and safe removes it", async () => {
  await using half = await withMemory("kept", { user_profile_enabled: false });
  await assert.rejects(half.add("x", "user"), { code: "unavailable", message: /memory\.user_profile_enabled/ });
  assert.deepEqual(await half.entries(), ["kept"]);

  await using off = await withMemory("kept", { memory_enabled: false, user_profile_enabled: false });
  await assert.rejects(off.entries(), { code: "unavailable", message: /^Memory is turned off/ });

  await using safe = await testRuntime({ toolsets: ["memory", "safe"] });
  await assert.rejects(safe.call("memory", { action: "add", content: "x" }), { code: "not_enabled" });
});

Deno.test("no entry is lost between parallel calls, runtimes and processes", async () => {
  await using t = await withMemory();
  await using other = await testRuntime({ home: t.home, toolsets: ["memory"] });
  const entriesOf = (writer) => Array.from({ length: 15 }, (_, n) => `${writer}${n}`);

  const children = ["a", "b", "c"].map((writer) => {
    const args = ["run", "-A", join(import.meta.dirname, "add_entries.ts"), t.home, ...entriesOf(writer)];
    return new Deno.Command(Deno.execPath(), { args, cwd: t.workspace, stdin: "piped", stdout: "piped" }).spawn();
  });
  for (const child of children) {
    for await (const _ready of child.stdout) break;
  }

  await Promise.all([
    ...children.map((child) => child.stdin.close()),
    ...entriesOf("d").map((content) => t.add(content)),
    ...entriesOf("e").map((content) => other.call("memory", { action: "add", content })),
  ]);

  assert.deepEqual(await Promise.all(children.map(async (child) => (await child.status).code)), [0, 0, 0]);
  assert.deepEqual((await t.entries()).sort(), ["a", "b", "c", "d", "e"].flatMap(entriesOf).sort());
});

Deno.test("the briefing gives the entries of the targets that are on", async () => {
  await using home = await scratchFolder({ [FILE]: "one\n§\ntwo", "memories/USER.md": "Ada" });
  const brief = (config, path = home.path) =>
    memoryTools({ home: path, config: memoryConfig.parse(config) })[0].briefing({ principal: { owner: "local" } });
  const user = "USER PROFILE [0% — 3/1,375 chars]\nAda";

  assert.equal(await brief({}), `MEMORY (your notes) [0% — 9/2,200 chars]\none\n§\ntwo\n\n${user}`);
  assert.equal(await brief({ memory_enabled: false }), user);
  assert.equal(await brief({}, join(home.path, "empty")), undefined);

  await Deno.writeFile(join(home.path, FILE), new Uint8Array([0xe9]));
  assert.match(await brief({}), /^MEMORY \(your notes\) could not be read\. .*UTF-8\.\n\nUSER PROFILE/);
});
