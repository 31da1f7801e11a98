import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import manifest from "../../../deno.json" with { type: "json" };
import { BASE, EXTRA_NAMES, EXTRAS } from "../../../runtime/extras/catalog.ts";
import { PROJECT } from "../../packaging/new_user.ts";

const nameOf = (specifier) => /^(@[^/]+\/)?[^/]+/.exec(specifier)[0];
const read = (file) => Deno.readTextFileSync(join(PROJECT, file));

/** Deno fetches these itself, to load the command line. */
const STATIC = ["commander", "fastest-levenshtein", "hono", "p-limit", "zod"];

/** Imports of values only: Deno does not follow an import of types when it runs a program. */
function importsOf(file) {
  const source = read(file);
  const matches = (pattern) =>
    Array.from(source.matchAll(pattern), ([, target]) => target)
      .filter((target) => !target.startsWith("node:"))
      .map((target) => target.startsWith(".") ? { file: join(dirname(file), target) } : { name: nameOf(target) });

  return {
    eager: matches(/^(?:import|export) (?!type )(?:[^;"=(]* from )?"([^"]+)"/gm),
    lazy: matches(/(?<!typeof )import\("([^"]+)"/g),
  };
}

/** The extras that a file fetches. Three files choose theirs at run time. */
function extrasFetchedBy(file) {
  const chosen = {
    "backends/browser/browsers.ts": ["browser", "playwright-mcp"],
    "backends/machine/remote/connect.ts": ["daytona", "docker", "modal", "ssh"],
    "backends/messaging/platforms.ts": ["email"],
  };
  return chosen[file] ?? Array.from(read(file).matchAll(/fetchExtra\("([^"]+)"/g), ([, name]) => name);
}

/** Each package that `entry` can import before an extra with that package is fetched, and the file that imports it. */
function unfetchedImports(entry, { lazily = true, fetched = [] } = {}) {
  const found = new Map();

  for (const name of Object.keys(manifest.imports)) {
    const hasIt = (extra) => EXTRAS[extra].packages.includes(name);
    const files = new Set(fetched.some(hasIt) ? [] : [entry]);

    for (const file of files) {
      const { eager, lazy, fetches } = parsed.getOrInsertComputed(file, parse);
      // The browser's own modules are loaded before the fetch, and import Playwright only when they open a page.
      if (file.endsWith("/browsers.ts") && name === "playwright-core") continue;

      for (const target of lazily && !fetches.some(hasIt) ? [...eager, ...lazy] : eager) {
        if (target.file) files.add(target.file);
        else if (target.name === name) found.set(name, file);
      }
    }
  }
  return found;
}

const parsed = new Map();
const parse = (file) => ({ ...importsOf(file), fetches: extrasFetchedBy(file) });

Deno.test("loading the command line needs only a few small packages", () => {
  // A command loads these one after the other, so that its sandbox can boot meanwhile.
  const entries = ["cli/main.ts", "cli/run_command_line.ts", "mod.ts"];
  const packages = entries.flatMap((entry) => [...unfetchedImports(entry, { lazily: false }).keys()]);
  assert.deepEqual([...new Set(packages)].sort(), STATIC);
});

Deno.test("no package is imported before it is fetched", () => {
  const base = [...STATIC, ...BASE.packages.map(nameOf), "@anthropic-ai/sandbox-runtime"];
  const programs = {
    "cli/main.ts": [],
    "backends/browser/mcp/init_page.ts": ["playwright-mcp"],
    "backends/extract/worker.ts": ["extract"],
    "backends/machine/modal/worker/main.ts": ["modal"],
    "runtime/plugins/plugin_main.ts": [],
  };

  for (const [entry, fetched] of Object.entries(programs)) {
    assert.deepEqual([...unfetchedImports(entry, { fetched })].filter(([name]) => !base.includes(name)), [], entry);
  }
});

// A project that links Talaria may have cached only what mod.ts imports, and must then start without the registry.
Deno.test("the library imports every package of the base set, and no extra is part of that set", () => {
  const base = new Set(BASE.packages.map(nameOf));
  const extras = new Set(EXTRA_NAMES.flatMap((name) => EXTRAS[name].packages));

  assert.deepEqual([...base.difference(unfetchedImports("mod.ts"))], []);
  assert.deepEqual([...base.intersection(extras)], []);
  assert.deepEqual([...extras].filter((name) => !(name in manifest.imports)), []);
});

Deno.test("the base set has every package that the command line needs offline", () => {
  const base = ["commander", ...BASE.packages.map(nameOf), "@anthropic-ai/sandbox-runtime"];
  assert.deepEqual([...unfetchedImports("cli/main.ts").keys()].filter((name) => !base.includes(name)), []);
});

Deno.test("docs/install.md lists every extra", () => {
  const listed = Array.from(read("docs/install.md").matchAll(/^\| `([a-z-]+)` /gm), ([, name]) => name);
  assert.deepEqual(listed, EXTRA_NAMES);
});
