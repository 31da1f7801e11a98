/** Run with a low `ulimit -n`, this reports how runs and sessions fare. */

import { unlessThrown } from "../../../runtime/lib/errors.ts";
import { testRuntime } from "../../support/runtime.ts";

await using t = await testRuntime();
const many = async (
  length,
  run,
) => [...new Set((await Promise.all(Array.from({ length }, run))).map(({ error }) => error))];

const WRITE = "require('fs').writeFileSync(inputs.name, ''); await new Promise((wake) => setTimeout(wake, 200))";
const runs = await many(24, (_, n) => t.js(WRITE, { inputs: { name: `file${n}` } }));
const sessions = await many(90, (_, n) => t.js("1", { session: `s${n}` }));
const { stderr: lost } = await t.js("1", { session: "s0" });

// The first Python run needs a new template, and finds too few descriptors for one.
const hoard = [];
for (let file; (file = unlessThrown(() => Deno.openSync("/dev/null")));) hoard.push(file);
for (const file of hoard.splice(-3)) file.close();
const { error: exhausted } = await t.python("1");
for (const file of hoard) file.close();

const { result: isForked } = await t.python("import js\n'warmUp' in js.Deno.args[0]");
const notices = t.notices.map(({ message }) => message);
console.log(JSON.stringify({ runs, sessions, lost, exhausted, isForked, notices }));
