/** Installs the Python client outside the checkout, and runs the tests in `python/` against it, in one process. */

import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { join } from "node:path";
import project from "../../../deno.json" with { type: "json" };
import manifest from "../../../package.json" with { type: "json" };
import { findProgram } from "../../support/programs.ts";
import { scratchFolder, SHARED_CACHE } from "../../support/runtime.ts";

const CLIENT = join(import.meta.dirname, "..", "..", "..", "rpc", "clients", "python");

/** A Python that has the client's dependencies, hatchling and pip. .ci/run makes one. */
const PYTHON = Deno.env.get("TALARIA_TEST_PYTHON") ?? findProgram("python3");
const NEEDED = ["deno", "docstring_parser", "h11", "hatchling", "httpx", "pip", "pydantic"];

/** These take too long to install and import for every run of CI. */
const OPTIONAL = ["openenv", "pandas"];

async function python(args, options) {
  const { success, stdout, stderr } = await new Deno.Command(PYTHON, { args, ...options }).output();
  return { success, stdout: new TextDecoder().decode(stdout), stderr: new TextDecoder().decode(stderr) };
}

/** The tests' names, each with the framework that it needs. */
const TESTS = globSync(join(import.meta.dirname, "python", "test_*.py")).sort().flatMap((file) =>
  Array.from(
    Deno.readTextFileSync(file).matchAll(/(?:@needs\("(\w+)"\)\s+)?def (test_\w+)/g),
    ([, framework, name]) => ({ name, needs: framework ? [...NEEDED, framework] : NEEDED }),
  )
);

async function installedModules() {
  const probe = "import importlib.util, sys; print(*filter(importlib.util.find_spec, sys.argv[1:]))";
  const modules = new Set(TESTS.flatMap(({ needs }) => needs));
  return PYTHON === undefined ? [] : (await python(["-c", probe, ...modules])).stdout.split(/\s/);
}

Deno.test("the Python package has Talaria's version, and its version of Deno", async () => {
  const text = await Deno.readTextFile(join(CLIENT, "pyproject.toml"));

  assert.equal(/^version = "(.*)"$/m.exec(text)[1], project.version);
  assert.equal(/"deno==(.*)"/.exec(text)[1], manifest.optionalDependencies["@deno/linux-x64-glibc"]);
});

/** Returns each test's problem, or `null` if it passed. */
async function runTests() {
  await using folder = await scratchFolder();
  const target = join(folder.path, "site packages");

  const offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-compile"];
  const installed = await python(["-m", "pip", "install", "--quiet", ...offline, "--target", target, CLIENT]);
  assert.ok(installed.success, installed.stderr);

  const report = join(folder.path, "report.json");
  const env = { PYTHONPATH: target, TALARIA_TEST_CACHE: SHARED_CACHE, TMPDIR: folder.path };
  const runner = join(import.meta.dirname, "python", "run_tests.py");
  const ran = await python([runner, report], { env, cwd: folder.path });
  assert.ok(ran.success, ran.stderr);

  return JSON.parse(await Deno.readTextFile(report));
}

const modules = await installedModules();
let running;

for (const { name, needs } of TESTS) {
  const ignore = !needs.every((module) => modules.includes(module));

  const prefix = needs.some((module) => OPTIONAL.includes(module)) ? "optional: " : "";

  Deno.test(prefix + name.replace("test_", "").replaceAll("_", " "), { ignore }, async () => {
    const problems = await (running ??= runTests());
    assert.ok(name in problems, `It did not run.\n${Object.values(problems).filter(Boolean).join("\n")}`);
    assert.ok(problems[name] === null, problems[name]);
  });
}
