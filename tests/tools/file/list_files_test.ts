import assert from "node:assert/strict";
import { resolveWorkspace } from "../../../runtime/config/folders.ts";
import { testRuntime } from "../../support/runtime.ts";

const files = { "b.py": "12", ".env": "", "src/a.py": "123", "src/deep/c.ts": "", "copy (1).txt": "" };

Deno.test("list_files lists one folder, with paths that the other tools take", async () => {
  await using t = await testRuntime({ files });

  assert.deepEqual(await t.call("list_files", { path: "src" }), {
    entries: [{ path: "src/a.py", type: "file", size: 3 }, { path: "src/deep", type: "directory", size: 0 }],
    truncated: false,
  });
  await assert.rejects(t.call("list_files", { path: "scr" }), { code: "not_found", message: /src/ });
  await assert.rejects(t.call("list_files", { path: "b.py" }), { message: /not a folder/ });

  await assert.rejects(resolveWorkspace(""), { name: "ConfigError", message: /name is empty/ });
  if (Deno.build.os !== "linux") return;

  await t.call("terminal", { cmd: "mkdir $'\\xe9'; ln -s $'\\xe9' latin; echo x > src/$'\\xe9'" });
  assert.match((await t.call("list_files", { path: "src" })).hint, /not UTF-8/);
  await assert.rejects(resolveWorkspace(`${t.workspace}/latin`), { name: "ConfigError", message: /not valid UTF-8/ });
});

Deno.test("list_files filters by name or by path", async () => {
  await using t = await testRuntime({ files });
  const cases = [
    [{}, [".env", "b.py", "copy (1).txt", "src"]],
    [{ glob: "*.py" }, ["b.py"]],
    [{ glob: "*.{py,ts}", recursive: true }, ["b.py", "src/a.py", "src/deep/c.ts"]],
    [{ glob: "**/*.py" }, ["b.py", "src/a.py"]],
    [{ glob: "src/*" }, ["src/a.py", "src/deep"]],
    [{ glob: "deep/*.ts", path: "src" }, ["src/deep/c.ts"]],
    [{ glob: "*(1)*" }, ["copy (1).txt"]],
    [{ glob: "[!bcs]*" }, [".env"]],
    [{ glob: "*.rs" }, []],
  ];

  for (const [args, expected] of cases) {
    const { entries } = await t.call("list_files", args);
    assert.deepEqual(entries.map(({ path }) => path), expected);
  }
});

Deno.test("list_files gives up on a glob that would hold up the host", async () => {
  await using t = await testRuntime({ files: { ["a".repeat(200)]: "" } });

  await assert.rejects(t.call("list_files", { glob: `${"*a".repeat(12)}b` }), { code: "limit_exceeded" });
  assert.equal((await t.call("list_files", { glob: "a*" })).entries.length, 1);
});

Deno.test("list_files and search_files agree on a glob, and brackets match a set or a name", async () => {
  const routes = ["[id]", "i", "[...slug]", "[[...all]]", "[user-id]", "(shop)"].map((name) => `app/${name}/page.tsx`);
  const [id, i, slug, all, user, shop] = routes;
  const others = ["app/[id]/[tab]/a1.ts", "app/[id]/[tab]/b.ts", "#draft#", '"q".txt'];
  others.push(...["1", "3", "03", "12", "b", "{b}", "{{b}}"].map((name) => `${name}.log`));
  await using t = await testRuntime({ files: Object.fromEntries([...routes, ...others].map((path) => [path, "x"])) });
  const cases = [
    ["app/[id]/*.tsx", [id, i]],
    ["./app/[id]/*.tsx", [id, i]],
    ["/app/[id]/*.tsx", [id, i]],
    ["app/\\[id\\]/*.tsx", [id]],
    ["app/[[]id]/*.tsx", [id]],
    ["app/[...slug]/*.tsx", [slug]],
    ["**/[[...all]]/*", [all]],
    ["app/[user-id]/*.tsx", [user]],
    ["app/(shop)/*.tsx", [shop]],
    ["app/{[id],(shop)}/*.tsx", [shop, id, i]],
    ["app/[h-j]/*.tsx", [i]],
    ["app/[!x]/*.tsx", [i]],
    ["app/[id]/[tab]/[ac]*.ts", [others[0]]],
    ["*[[:digit:]].ts", [others[0]]],
    ["#*#", ["#draft#"]],
    ['"q"*', ['"q".txt']],
    ["!*.{ts,tsx,log}", ['"q".txt', "#draft#"]],
    ["{1..3}.log", ["1.log", "3.log"]],
    ["{12..2}.log", ["12.log", "3.log"]],
    ["{1..12..2}.log", ["1.log", "3.log"]],
    ["{01..12}.log", ["03.log", "12.log"]],
    ["{a..c}.log", ["b.log"]],
    ["{1..3,b}.log", ["b.log"]],
    ["{b,{1..2}}.log", ["1.log", "b.log"]],
    ["1{,2}.log", ["1.log", "12.log"]],
    ["{app/i/,}page.tsx", [i]],
    ["{b}.log", ["b.log", "{b}.log"]],
    ["\\{b\\}.log", ["{b}.log"]],
    ["{{b}}.log", ["{{b}}.log"]],
  ];

  for (const [glob, expected] of cases) {
    const [{ entries }, named, searched] = await Promise.all([
      t.call("list_files", { glob, recursive: true }),
      t.call("search_files", { pattern: glob, target: "files" }),
      t.call("search_files", { pattern: "x", file_glob: glob, output_mode: "files_only" }),
    ]);
    const listed = entries.filter(({ type }) => type === "file").map(({ path }) => path);
    assert.deepEqual([glob, listed, named.files.sort(), searched.files.sort()], [glob, expected, expected, expected]);
  }
});
