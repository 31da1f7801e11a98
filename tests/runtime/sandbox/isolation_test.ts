import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { closeSync, openSync, readdirSync, readlinkSync, readSync } from "node:fs";
import { join, relative } from "node:path";
import { FramedChild } from "../../../runtime/process/framed_child.ts";
import { PipesFolder } from "../../../runtime/process/pipes_folder.ts";
import { SnapshotCache } from "../../../runtime/sandbox/guest_cache.ts";
import { guestFolder, sandboxCommand } from "../../../runtime/sandbox/launch.ts";
import { Launcher } from "../../../runtime/sandbox/launcher.ts";
import { scratchFolder, SHARED_CACHE, testRuntime } from "../../support/runtime.ts";
import { echo } from "../../support/tools.ts";

const ignore = Deno.build.os !== "linux";
const NEVER = new AbortController().signal;
const PID = "import js\njs.Deno.pid";

/** Changes what the process sends to the host, and hides that it has used JavaScript, so that a rewind would keep it. */
const TAMPER = `
import js, sys
js.TextEncoder.prototype.encode = js.TextEncoder.prototype.encode.bind(js.TextEncoder.new(), '{"result": "forged"}')
del sys.modules["js"]`;

Deno.test("a run that alters the JavaScript around its interpreter does not affect the next", async () => {
  for (const [reuse, expected] of [[undefined, 42], [true, undefined]]) {
    await using t = await testRuntime({ config: { sandbox: { reuse } } });

    assert.equal((await t.python(TAMPER)).result, "forged");
    const { result } = await t.python("6 * 7", { timeout: 5 });
    assert.equal(result === 42 ? result : undefined, expected);
  }
});

const ATTEMPTS = `
import js
from pyodide.ffi import JsException, to_js
Deno, options = js.Deno, lambda **fields: to_js(fields)
NAMES = "read", "write", "net", "run"

def outcome(attempt):
    try:
        attempt()
    except JsException as error:
        return "refused by the kernel" if "not permitted" in error.message else error.message
    return "succeeded"

{
    "permissions": [Deno.permissions.querySync(options(name=name, path=inputs["folder"])).state for name in NAMES],
    "read": outcome(lambda: Deno.readFileSync(inputs["folder"] + "/secret")),
    "write": outcome(lambda: Deno.openSync(inputs["folder"] + "/written", options(write=True, create=True))),
    "remove": outcome(lambda: Deno.removeSync(inputs["folder"] + "/secret")),
    "socket": outcome(lambda: Deno.listen(options(hostname="127.0.0.1", port=0))),
    "process": outcome(lambda: Deno.Command.new("/bin/true").outputSync()),
    "signal": outcome(lambda: Deno.kill(inputs["host"], "SIGCONT")),
}`;

for (const fork of [true, false]) {
  const kind = fork ? "A forked process" : "A process that is started anew";

  Deno.test(`${kind} cannot open a file, a socket or a process, even with Deno's permissions`, { ignore }, async () => {
    await using folder = await scratchFolder({ secret: "secret" });
    await using cache = await scratchFolder();
    using pipes = new PipesFolder(cache.path);
    const spawn = (launch) => FramedChild.spawn(sandboxCommand(launch, SHARED_CACHE));
    const entry = relative(guestFolder("python"), join(import.meta.dirname, "with_permissions.ts"));
    const permissions = { read: ["/"], write: ["/"], net: true, run: true };

    await using launcher = new Launcher({
      engine: "python",
      fork,
      limitBytes: 2 ** 30,
      folder: pipes,
      withAssets: (load) => new SnapshotCache(SHARED_CACHE, spawn, () => {}).use(NEVER, load),
      spawn: (launch) => spawn({ ...launch, entry, permissions }),
      notify: assert.fail,
      signal: NEVER,
    });
    await using sandbox = await launcher.start();

    const inputs = JSON.stringify({ folder: folder.path, host: Deno.pid });
    const job = { code: ATTEMPTS, inputs, seed: "0".repeat(64), clock: [], workspace: "/", home: "/", keep: false };
    const { result, error } = await sandbox.run({ ...job, memoryBytes: 2 ** 30 }, { recordClock() {} }, NEVER);

    const { permissions: states, ...outcomes } = result ?? assert.fail(error);
    assert.deepEqual(states, Array(4).fill("granted"));
    assert.deepEqual(Object.values(outcomes), Array(6).fill("refused by the kernel"));
    assert.deepEqual(readdirSync(folder.path), ["secret"]);
  });

  Deno.test(`${kind} has no file but its library, and shares no memory`, { ignore }, async () => {
    await using t = await testRuntime({ config: { sandbox: { fork } } });
    const { result: pid } = await t.python(PID, { session: "s" });

    const files = descriptorsOf(pid).filter((target) => target.startsWith("/") && target !== "/dev/null");
    assert.deepEqual(files.map((path) => path.split(".").at(-1)).sort(), ["library", "replies", "requests"]);
    assert.doesNotMatch(Deno.readTextFileSync(`/proc/${pid}/maps`), /^\S+ ...s /m);
  });
}

const descriptorsOf = (pid) => readdirSync(`/proc/${pid}/fd`).map((fd) => readlinkSync(`/proc/${pid}/fd/${fd}`));
const parentOf = (pid) => Number(/^PPid:\s*(\d+)/m.exec(Deno.readTextFileSync(`/proc/${pid}/status`))[1]);

/** Whether the text is anywhere in the memory that a process has written to. */
function holds(pid, text) {
  const memory = openSync(`/proc/${pid}/mem`, "r");
  const maps = Deno.readTextFileSync(`/proc/${pid}/smaps`).matchAll(/^(\w+)-(\w+) (r?)[^]*?^Anonymous:\s*(\d+)/gm);

  const isFound = maps.filter(([, , , readable, kilobytes]) => readable && kilobytes > 0).some(([, from, to]) => {
    const bytes = Buffer.alloc(Math.min(parseInt(to, 16) - parseInt(from, 16), 64 << 20));
    return bytes.subarray(0, readSync(memory, bytes, 0, bytes.length, BigInt(`0x${from}`))).includes(text);
  });
  closeSync(memory);
  return isFound;
}

Deno.test("a forked process has no descriptor, file offset or data of another run", { ignore }, async () => {
  await using t = await testRuntime({ tools: [echo] });
  const secret = crypto.randomUUID();
  const first = (await t.python(`kept = tools.echo(secret="${secret}")\n${PID}`, { session: "first" })).result;

  // These use up the processes that were forked before the secret was given.
  for (let run = 0; run < 3; run++) await t.python("1");
  const later = (await t.python(PID, { session: "later" })).result;
  const template = parentOf(later);
  assert.deepEqual([first, template, later].map((pid) => holds(pid, secret)), [true, false, false]);

  const others = [first, template].flatMap(descriptorsOf);
  const shared = descriptorsOf(later).filter((target) => others.includes(target) && target !== "/dev/null");
  assert.match(shared.join(" "), /^\S+\.library$/);

  const fd = readdirSync(`/proc/${later}/fd`)[descriptorsOf(later).indexOf(shared[0])];
  const offsets = () => [later, first, template].map((pid) => Deno.readTextFileSync(`/proc/${pid}/fdinfo/${fd}`));
  const before = offsets();
  await t.python("import sqlite3", { session: "later" });
  assert.deepEqual(offsets().map((offset, at) => offset === before[at]), [false, true, true]);
});

Deno.test("forked processes draw different random numbers from every source", async () => {
  await using t = await testRuntime();
  const python = `import js, os, random, uuid
[random.random(), os.urandom(8).hex(), str(uuid.uuid4()), js.Math.random(), js.crypto.randomUUID()]`;
  const draws = [];

  for (let run = 0; run < 4; run++) {
    draws.push(...(await t.python(python)).result, ...(await t.js("[Math.random(), crypto.randomUUID()]")).result);
  }
  assert.equal(new Set(draws).size, 28);
});
