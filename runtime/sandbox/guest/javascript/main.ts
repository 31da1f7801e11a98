/** The process that runs JavaScript and TypeScript scripts. */

import { type Frame, type Job, Kind, MAX_PAYLOAD_BYTES, textOf } from "../../../process/frames.ts";
import { bodyOf } from "../checksummed_file.ts";
import { HostConnection } from "../host_connection.ts";
import { guestOptions } from "../process/options.ts";
import { type ScriptResult, serve } from "../serve.ts";
import { BIG_TAG, tagIntegers, untagIntegers } from "./big_integers.ts";

import { compile } from "./compile.ts";
import { clearCryptoState } from "./crypto_state.ts";
import { patchesFor } from "./engine_patches.ts";
import { platformNative } from "./platform.ts";
import type { Failure, Natives, Success } from "./prelude/natives.ts";
import { READS_LAST_MATCH } from "./prelude/node/module_request.ts";
import { QuickJs } from "./quickjs.ts";
import { formatError, scriptFrames, scriptName, ScriptSyntaxError } from "./script_error.ts";
import { ScriptFiles } from "./script_files.ts";

const { channel, assets: [wasmPath = "", inspectPath = "", preludePath = ""] } = guestOptions();
const connection = new HostConnection();
const files = new ScriptFiles(connection, channel);
const encoder = new TextEncoder();
const quickJs = await QuickJs.start(wasmPath);

/** The current run, the replies that came while it was blocked in `waitFor`, and the package that it read last. */
let current: { job: Job; deferred: Frame[]; bundle?: { id: string; source: string; isEsm: boolean } };

/** Strings cross as JSON, since QuickJS's C interface ends a string at its first NUL. */
const natives: Natives = {
  bigTag: () => BIG_TAG,
  call(id, json) {
    const payload = encoder.encode(untagIntegers(json));
    if (payload.length <= MAX_PAYLOAD_BYTES) connection.send(Kind.call, id, payload);
    return payload.length <= MAX_PAYLOAD_BYTES;
  },
  waitFor(id) {
    let reply;
    while ((reply = connection.receive()).id !== id) current.deferred.push(reply);
    return `[${reply.kind === Kind.reply},${tagIntegers(textOf(reply))}]`;
  },
  display: (json) => textOf(connection.display(json)),
  startTimer: (id, delay) => connection.send(Kind.timer, id, String(delay)),
  cancel: (id) => connection.cancel(id),
  stdout: (content) => print(Kind.stdout, content),
  stderr: (content) => print(Kind.stderr, content),
  now: () => performance.now(),
  machine() {
    const { workspace, home, temporaryFolder = "/tmp", scriptPath, hasStdin } = current.job;
    const { os, arch } = Deno.build;
    return JSON.stringify({ workspace, home, temporaryFolder, scriptPath, hasStdin, os, arch });
  },
  readPackage(specifier) {
    try {
      const reply = connection.readPackage(JSON.stringify({ specifier }));
      const { id, isEsm, source } = current.bundle = JSON.parse(new TextDecoder().decode(reply));
      return JSON.stringify({ id, isEsm, readsLastMatch: READS_LAST_MATCH.test(source) });
    } catch (error) {
      return JSON.stringify({ error: (error as Error).message });
    }
  },
  hasVersionInPackages(specifier) {
    const reply = connection.readPackage(JSON.stringify({ specifier, asksForVersion: true }));
    return new TextDecoder().decode(reply) === "true";
  },

  compilePackage() {
    const { id, source } = current.bundle!;
    current.bundle = undefined;
    return quickJs.evaluate(`${patchesFor(source)}(function (exports, require, module) {${source}\n})`, `npm:${id}`);
  },
  file: (json, bytes) => files.perform(json, bytes),
  exists: (path) => files.exists(path),
  makeTemporaryFolder: () => files.makeTemporaryFolder(current.job),
  platform: platformNative(),
};

quickJs.defineGlobal("host", { ...natives });
quickJs.evaluate(withMissingGlobals(Deno.readTextFileSync(inspectPath)), "inspect.js").unwrap();
const modules = JSON.parse(new TextDecoder().decode(bodyOf(Deno.readFileSync(preludePath))));
const prelude = quickJs.importModule(modules, "mod.ts", [
  "prepare",
  "start",
  "deliver",
  "fail",
  "advance",
  "trackRejection",
]);
quickJs.trackRejections(prelude.trackRejection);

/** How many scripts the interpreter has run since it was clean. */
let scripts = 0;

serve({
  language: "javascript",
  memory: quickJs.memory,
  run,
  liveRegions: () => quickJs.liveRegions(),
  reset() {
    scripts = 0;
    clearCryptoState();
    return true;
  },
}, connection);

function run(job: Job): ScriptResult {
  current = { job, deferred: [] };
  files.startRun();
  return files.endRun(job, runScript(job), (line) => connection.print(Kind.stderr, encoder.encode(line)));
}

function runScript(job: Job): ScriptResult {
  const name = scriptName(++scripts);

  try {
    const ending = runCompiled(compile(job), name, job);
    if ("result" in ending) return { result: untagIntegers(ending.result), result_repr: ending.repr };

    const error = formatError(ending.headline, scriptFrames(ending.stack, name, ending.files), job, ending.files);
    return { error, error_code: ending.code };
  } catch (error) {
    if (!(error instanceof ScriptSyntaxError)) throw error;
    return { error: formatError(`SyntaxError: ${error.message}`, [{ line: error.line }], job) };
  }
}

function runCompiled(source: string, name: string, { inputs, seed }: Job): Success | Failure {
  prelude.prepare(tagIntegers(inputs), seed);

  const script = quickJs.evaluate(source, name);
  if (script.error) prelude.fail(script.error);
  else prelude.start(script.value);

  while (true) {
    for (let error; (error = quickJs.runPendingJobs());) prelude.fail(error);

    const progress = prelude.advance();
    if (typeof progress === "string") return JSON.parse(progress);
    if (progress) continue;

    const reply = current.deferred.shift() ?? connection.receive();
    prelude.deliver(reply.id, reply.kind === Kind.reply, tagIntegers(textOf(reply)));
  }
}

function print(kind: number, content: string | ArrayBuffer): void {
  connection.print(kind, typeof content === "string" ? encoder.encode(JSON.parse(content)) : new Uint8Array(content));
}

/** Node's formatter expects two globals that QuickJS lacks. They only have to exist. */
function withMissingGlobals(source: string): string {
  return `globalThis.Atomics = {}; { class URL {} ${source}\n} delete globalThis.Atomics;`;
}
