import assert from "node:assert/strict";
import { dirname, join, relative } from "node:path";

const ROOT = dirname(import.meta.dirname);

/** The parts of `runtime/`. Each may import only from those before it. */
const RUNTIME_LAYERS = [
  "lib/",
  "config/",
  "process/",
  "sandbox/",
  "extras/",
  "tool/",
  "policy/",
  "journal/",
  "dispatch.ts",
  "plugins/",
  "runs/",
  "kernel.ts",
  "apps/",
  "runtime.ts",
].map((name) => `runtime/${name}`);

/** What each part may import besides itself. The first entry that a file lies in is the one that counts. */
const MAY_IMPORT = {
  "runtime/sandbox/guest/": [
    "runtime/process/frames.ts",
    "runtime/process/seccomp.ts",
    "runtime/lib/errors.ts",
    "runtime/sandbox/file_protocol.ts",
    "runtime/lib/escaped_bytes.ts",
    "runtime/sandbox/byte_runs.ts",
  ],
  "runtime/extras/npm_cache.ts": ["deno.json", "runtime/lib/", "runtime/process/", "runtime/extras/"],
  ...Object.fromEntries(RUNTIME_LAYERS.map((layer, index) => [layer, RUNTIME_LAYERS.slice(0, index)])),
  "backends/": ["runtime/"],
  "tools/": ["backends/", "runtime/"],
  "rpc/": ["deno.json", "runtime/"],
  "mod.ts": ["deno.json", "rpc/", "tools/", "backends/", "runtime/"],
  "cli/": ["mod.ts", "deno.json", "tools/", "runtime/"],
};

function sourcesIn(path) {
  if (!Deno.statSync(join(ROOT, path)).isDirectory) return /\.[jt]s$/.test(path) ? [path] : [];
  return Array.from(Deno.readDirSync(join(ROOT, path))).flatMap(({ name }) => sourcesIn(join(path, name)));
}

/** Static, dynamic and type-only imports alike. */
function importsOf(file) {
  return Array.from(
    Deno.readTextFileSync(join(ROOT, file)).matchAll(/(?:from |import\(\s*|import )"(\.[^"]+)"/g),
    ([, specifier]) => relative(ROOT, join(ROOT, dirname(file), specifier)),
  );
}

const IMPORTS = new Map(
  ["runtime", "backends", "tools", "rpc", "mod.ts", "cli"].flatMap(sourcesIn).map((file) => [file, importsOf(file)]),
);

Deno.test("imports point one way", () => {
  const imports = [...IMPORTS].flatMap(([file, targets]) => targets.map((target) => [file, target]));

  const forbidden = imports.filter(([file, target]) => {
    const part = Object.keys(MAY_IMPORT).find((prefix) => file.startsWith(prefix));
    assert.ok(part, `${file} belongs to no layer.`);
    return ![part, ...MAY_IMPORT[part]].some((allowed) => target.startsWith(allowed));
  });

  assert.ok(imports.length > 100);
  assert.deepEqual(forbidden.map((pair) => pair.join(" -> ")), []);
});

Deno.test("the kernel, with all that it imports, names no app, toolset table, tool or backend", () => {
  const files = new Set(["runtime/kernel.ts"]);
  for (const file of files) for (const target of IMPORTS.get(file) ?? []) files.add(target);

  const apps = /agent|\bchats?\b|pairing|telegram|kanban|\bcron/i;
  const tools = /\b(execute_code|read_file|write_file|send_message)\b|"terminal"/;
  const backends = /"(local|docker|ssh|singularity|daytona|modal)"/;

  // Shell analysis knows programs, such as ssh and crontab, which are neither backends nor apps.
  const mentions = [...files].filter((file) => !file.startsWith("runtime/policy/shell/")).flatMap((file) => {
    const code = Deno.readTextFileSync(join(ROOT, file)).replace(/^ *(\/\/|\/?\*).*$/gm, "");
    return [apps, tools, backends].flatMap((names) => names.test(code) ? [`${file}: ${names.exec(code)[0]}`] : []);
  });

  assert.ok(files.size > 50);
  assert.deepEqual(mentions, []);
});

Deno.test("no files import each other in a cycle, even for types", () => {
  const cycles = [];
  const visited = new Set();

  function visit(file, path) {
    if (path.includes(file)) cycles.push([...path.slice(path.indexOf(file)), file].join(" -> "));
    if (visited.has(file)) return;

    visited.add(file);
    for (const target of IMPORTS.get(file) ?? []) visit(target, [...path, file]);
  }
  for (const file of IMPORTS.keys()) visit(file, []);

  assert.deepEqual(cycles, []);
});
