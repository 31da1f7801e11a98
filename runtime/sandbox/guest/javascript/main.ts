/** The process that runs JavaScript and TypeScript scripts. */

import { type Job, Kind, MAX_PAYLOAD_BYTES, textOf } from "../../../process/frames.ts";
import { bodyOf } from "../checksummed_file.ts";
import { HostConnection } from "../host_connection.ts";
import { guestOptions } from "../process/options.ts";
import { type ScriptResult, serve } from "../serve.ts";
import { BIG_TAG, tagIntegers, untagIntegers } from "./big_integers.ts";
import { compile } from "./compile.ts";
import { platformNative } from "./platform.ts";
import type { Failure, Natives } from "./prelude/natives.ts";
import { QuickJs } from "./quickjs.ts";
import { formatError, scriptFrames, scriptName, ScriptSyntaxError } from "./script_error.ts";

const [wasmPath = "", inspectPath = "", preludePath = ""] = guestOptions().assets;
const connection = new HostConnection();
const encoder = new TextEncoder();
const quickJs = await QuickJs.start(wasmPath);

/** Strings cross as JSON, since QuickJS's C interface ends a string at its first NUL. */
const natives: Natives = {
  bigTag: () => BIG_TAG,
  call(id, json) {
    const payload = encoder.encode(untagIntegers(json));
    if (payload.length <= MAX_PAYLOAD_BYTES) connection.send(Kind.call, id, payload);
    return payload.length <= MAX_PAYLOAD_BYTES;
  },
  startTimer: (id, delay) => connection.send(Kind.timer, id, String(delay)),
  cancel: (id) => connection.send(Kind.cancel, id),
  stdout: (json) => connection.print(Kind.stdout, encoder.encode(JSON.parse(json))),
  stderr: (json) => connection.print(Kind.stderr, encoder.encode(JSON.parse(json))),
  now: () => performance.now(),
  platform: platformNative(),
};

quickJs.defineGlobal("host", { ...natives });
quickJs.evaluate(withMissingGlobals(Deno.readTextFileSync(inspectPath)), "inspect.js").unwrap();
const modules = JSON.parse(new TextDecoder().decode(bodyOf(Deno.readFileSync(preludePath))));
const prelude = quickJs.importModule(modules, "mod.ts", ["prepare", "start", "deliver", "fail", "ending"]);

/** How many scripts the interpreter has run since it was clean. */
let scripts = 0;

serve({
  language: "javascript",
  memory: quickJs.memory,
  run,
  liveRegions: () => quickJs.liveRegions(),
  reset() {
    scripts = 0;
    return true;
  },
}, connection);

function run(job: Job): ScriptResult {
  const name = scriptName(++scripts);

  try {
    const ending = runCompiled(compile(job), name, job);
    if ("result" in ending) return { result: untagIntegers(ending.result) };

    const error = formatError(ending.headline, scriptFrames(ending.stack, name), job.code);
    return { error, error_code: ending.code };
  } catch (error) {
    if (!(error instanceof ScriptSyntaxError)) throw error;
    return { error: formatError(`SyntaxError: ${error.message}`, [{ line: error.line }], job.code) };
  }
}

function runCompiled(source: string, name: string, { inputs, seed }: Job): { result: string } | Failure {
  prelude.prepare(tagIntegers(inputs), seed);

  const script = quickJs.evaluate(source, name);
  if (script.error) prelude.fail(script.error);
  else prelude.start(script.value);

  while (true) {
    for (let error; (error = quickJs.runPendingJobs());) prelude.fail(error);

    const ending = String(prelude.ending());
    if (ending !== "") return JSON.parse(ending);

    const reply = connection.receive();
    prelude.deliver(reply.id, reply.kind === Kind.reply, tagIntegers(textOf(reply)));
  }
}

/** Node's formatter expects two globals that QuickJS lacks. They only have to exist. */
function withMissingGlobals(source: string): string {
  return `globalThis.Atomics = {}; { class URL {} ${source}\n} delete globalThis.Atomics;`;
}
