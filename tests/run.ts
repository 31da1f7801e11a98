/**
 * Runs each test file in a `deno test` process of its own: `deno task test [PATH…] [flags of deno test]`.
 *
 * `deno test --parallel` would run them as threads of one process. They would share its environment variables and its
 * children, and every sandbox would be slow to start, because Deno forks the whole process to spawn a detached child.
 */

import { globSync } from "node:fs";
import { stripVTControlCharacters } from "node:util";
import pLimit from "p-limit";
import { settlesWithin } from "../runtime/lib/async.ts";
import { testRuntime } from "./support/runtime.ts";

/** One more than there are cores, because tests spend part of their time waiting. */
const JOBS = Number(Deno.env.get("DENO_JOBS") ?? navigator.hardwareConcurrency + 1);

/** With `--parallel`, each line of the report names its file. */
const DENO_TEST = ["test", "-A", "--no-check", "--parallel"];
const SUMMARY = /^(ok|FAILED) \| \d+ passed/;

/** A process that a test left running may keep the output open. */
const LAST_OUTPUT_MS = 5000;

const firstFlag = Deno.args.findIndex((arg) => arg.startsWith("-"));
const flags = firstFlag < 0 ? [] : Deno.args.slice(firstFlag);
const paths = Deno.args.slice(0, Deno.args.length - flags.length);

const files = (paths.length > 0 ? paths : ["tests"])
  .flatMap((path) => Deno.statSync(path).isFile ? path : globSync(`${path}/**/*_test.ts`).sort());
if (files.length === 0) throw new Error(`There are no test files in ${paths.join(", ")}.`);

await buildSnapshot();
const results = await pLimit(JOBS).map(files, runFile);
const failed = results.filter(({ passed }) => !passed);

for (const { errors } of failed) if (errors.length > 0) console.log(`\n${errors.join("\n")}`);
for (const { file, code } of failed) console.log(`${file} failed, with status ${code}`);

const counts = ["passed", "failed", "ignored"].map((name) => `${total(name)} ${name}`).join(" | ");
console.log(`\n${failed.length > 0 ? "FAILED" : "ok"} | ${counts} (${Math.round(performance.now() / 1000)}s)`);
Deno.exitCode = failed.length > 0 ? 1 : 0;

/** Otherwise the first tests would each build it. If it cannot be built, they say why. */
async function buildSnapshot() {
  await using t = await testRuntime();
  await t.python("1");
}

/** Prints the tests' results as they come, and keeps the errors and the summary for the end. */
async function runFile(file) {
  const options = { args: [...DENO_TEST, ...flags, file], env: { DENO_JOBS: "2" }, stdin: "null", stdout: "piped" };
  const child = new Deno.Command(Deno.execPath(), options).spawn();
  const output = child.stdout.pipeThrough(new TextDecoderStream()).getReader();
  const errors = [];
  let summary;

  async function read() {
    let partial = "";
    for (let chunk; !(chunk = await output.read()).done;) {
      const lines = (partial + chunk.value).split("\n");
      partial = lines.pop();

      for (const line of lines) {
        const plain = stripVTControlCharacters(line).trim();
        if (SUMMARY.test(plain)) summary = plain;
        else if (plain === "ERRORS" || errors.length > 0) errors.push(line);
        else if (plain !== "") console.log(line);
      }
    }
  }

  const reading = read();
  const { success, code } = await child.status;
  if (!await settlesWithin(reading, LAST_OUTPUT_MS)) await output.cancel();

  return { file, code, errors, summary, passed: success && summary !== undefined };
}

/** A file whose process ended without a summary counts as one failure. */
function total(name) {
  return results.reduce((sum, { summary = "1 failed" }) => sum + Number(summary.match(`(\\d+) ${name}`)?.[1] ?? 0), 0);
}
