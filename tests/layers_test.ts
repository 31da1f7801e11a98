import assert from "node:assert/strict";
import { dirname, join, relative } from "node:path";

const ROOT = dirname(import.meta.dirname);

/** What each part may import besides itself. The first entry that a file lies in is the one that counts. */
const MAY_IMPORT = {
  "runtime/sandbox/guest/": [
    "runtime/process/frames.ts",
    "runtime/sandbox/file_protocol.ts",
    "runtime/lib/escaped_bytes.ts",
    "runtime/sandbox/byte_runs.ts",
  ],
  "runtime/": [],
  "backends/": ["runtime/"],
  "tools/": ["backends/", "runtime/"],
  "rpc/": ["deno.json", "runtime/"],
  "mod.ts": ["deno.json", "rpc/", "tools/", "backends/", "runtime/"],
  "cli/": ["mod.ts", "deno.json", "tools/", "runtime/"],
};

function sourcesIn(path) {
  if (!Deno.statSync(join(ROOT, path)).isDirectory) return path.endsWith(".ts") ? [path] : [];
  return Array.from(Deno.readDirSync(join(ROOT, path))).flatMap(({ name }) => sourcesIn(join(path, name)));
}

Deno.test("imports point one way", () => {
  const imports = Object.keys(MAY_IMPORT).flatMap(sourcesIn).flatMap((file) =>
    Array.from(
      Deno.readTextFileSync(join(ROOT, file)).matchAll(/(?:from |import\(|import )"(\.[^"]+)"/g),
      ([, specifier]) => [file, relative(ROOT, join(ROOT, dirname(file), specifier))],
    )
  );

  const strays = imports.filter(([file, target]) => {
    const part = Object.keys(MAY_IMPORT).find((prefix) => file.startsWith(prefix));
    return ![part, ...MAY_IMPORT[part]].some((allowed) => target.startsWith(allowed));
  });

  assert.ok(imports.length > 100);
  assert.deepEqual(strays, []);
});
