/** Installs the Python client outside the checkout, and reports each of the tests in `python/` as a step. */

import assert from "node:assert/strict";
import { join } from "node:path";
import project from "../../../deno.json" with { type: "json" };
import manifest from "../../../package.json" with { type: "json" };
import { findProgram } from "../../support/programs.ts";
import { scratchFolder, SHARED_CACHE } from "../../support/runtime.ts";

const CLIENT = join(import.meta.dirname, "..", "..", "..", "rpc", "clients", "python");

/** A Python that has the client's dependencies, hatchling and pip. .ci/run makes one. */
const PYTHON = Deno.env.get("TALARIA_TEST_PYTHON") ?? findProgram("python3");
const NEEDED = ["deno", "docstring_parser", "hatchling", "httpx", "pip", "pydantic"];

async function python(args, options) {
  const { success, stdout, stderr } = await new Deno.Command(PYTHON, { args, ...options }).output();
  return { success, stdout: new TextDecoder().decode(stdout), stderr: new TextDecoder().decode(stderr) };
}

const probe = "import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))";
const isReady = PYTHON !== undefined && (await python(["-c", probe, ...NEEDED])).success;

Deno.test("the Python package has Talaria's version, and its version of Deno", async () => {
  const text = await Deno.readTextFile(join(CLIENT, "pyproject.toml"));

  assert.equal(/^version = "(.*)"$/m.exec(text)[1], project.version);
  assert.equal(/"deno==(.*)"/.exec(text)[1], manifest.optionalDependencies["@deno/linux-x64-glibc"]);
});

Deno.test("the Python client, installed with pip", { ignore: !isReady }, async ({ step }) => {
  await using folder = await scratchFolder();
  const target = join(folder.path, "site packages");
  const signal = AbortSignal.timeout(300_000);

  const offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-compile"];
  const installed = await python(["-m", "pip", "install", "--quiet", ...offline, "--target", target, CLIENT]);
  assert.ok(installed.success, installed.stderr);

  const report = join(folder.path, "report.json");
  const env = { PYTHONPATH: target, TALARIA_TEST_CACHE: SHARED_CACHE, TMPDIR: folder.path };
  const runner = join(import.meta.dirname, "python", "run_tests.py");
  const ran = await python([runner, report], { env, cwd: folder.path, signal });
  assert.ok(ran.success, ran.stderr);

  const results = JSON.parse(await Deno.readTextFile(report));
  assert.ok(results.length > 30);
  for (const { name, problem, skipped } of results) {
    await step({ name, ignore: skipped, fn: () => assert.ok(!problem, problem) });
  }
});
