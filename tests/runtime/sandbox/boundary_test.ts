import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { guestFolder, sandboxCommand } from "../../../runtime/sandbox/launch.ts";
import { testCli } from "../../support/cli.ts";
import { descendantsOf, eventually, isRunning } from "../../support/processes.ts";
import { scratchFolder, testRuntime } from "../../support/runtime.ts";

for (const engine of ["python", "javascript"]) {
  Deno.test(`JavaScript in a ${engine} sandbox process can reach no file, variable, program or listener`, async () => {
    let requests = 0;
    await using listener = Deno.serve(
      { hostname: "127.0.0.1", port: 0, onListen() {} },
      () => new Response(`${++requests}`),
    );
    await using folder = await scratchFolder({ "secret.json": '"secret"' });
    await using own = await scratchFolder({ asset: JSON.stringify({ folder: folder.path, port: listener.addr.port }) });

    const entry = relative(guestFolder(engine), join(import.meta.dirname, "probe.ts"));
    const args = [join(own.path, "asset")];
    const launch = { engine, entry, args, permissions: { read: args, write: [] }, loadsLibc: true };
    const child = sandboxCommand(launch, own.path).spawn();
    await child.stdin.close();
    const { stdout, stderr } = await child.output();

    assert.match(new TextDecoder().decode(stderr), /in worker.*NotCapable/);
    assert.deepEqual(JSON.parse(new TextDecoder().decode(stdout)), { tried: 20, succeeded: [] });
    assert.deepEqual(Array.from(Deno.readDirSync(folder.path), ({ name }) => name), ["secret.json"]);
    assert.equal(requests, 0);
  });
}

Deno.test("a script that reaches the JavaScript around Pyodide finds no permission there", async () => {
  await using t = await testRuntime({ files: { "secret.txt": "secret" } });

  const run = await t.python(
    `
import js
from pyodide.ffi import JsException, to_js
for attempt in [
    lambda: js.Deno.readTextFileSync(inputs["secret"]),
    lambda: js.Deno.readFileSync(js.JSON.parse(js.Deno.args[0]).assets[1]),
    lambda: js.Deno.writeTextFileSync(inputs["secret"], "changed"),
    lambda: js.Deno.env.toObject(),
    lambda: js.Deno.Command.new("/bin/true").outputSync(),
    lambda: js.Deno.dlopen("libc.so.6", js.Object.new()),
    lambda: js.eval("1"),
]:
    try:
        attempt()
    except JsException as error:
        print(error.name)
sorted({js.Deno.permissions.querySync(to_js({"name": name})).state for name in "read write net run env sys ffi".split()})`,
    { inputs: { secret: join(t.workspace, "secret.txt") } },
  );

  // To start a program or load a library, Deno first asks for the current folder, which Linux refuses.
  const refused = Deno.build.os === "linux" ? "PermissionDenied\n" : "NotCapable\n";
  assert.equal(run.output, `${"NotCapable\n".repeat(4)}${refused.repeat(2)}EvalError\n`);
  assert.deepEqual(run.result, ["prompt"]);
});

const SPIN = `
tools.terminal(cmd="sleep 600 > /dev/null 2>&1 & echo $! > sleeper")
open("spinning", "w").close()
while True: pass`;

const HOSTS = {
  "talaria run": (cli) => cli.start(["run", "spin.py"]),
  async "talaria serve"(cli) {
    const { server, post } = await cli.serve();
    await post("/v1/runs", { code: SPIN, wait: false });
    return server;
  },
};

for (const [name, start] of Object.entries(HOSTS)) {
  Deno.test(`no process outlives a killed ${name}, however busy it is`, async () => {
    await using cli = await testCli({ files: { "spin.py": SPIN } });

    const host = await start(cli);
    await eventually(() => existsSync(join(cli.workspace, "spinning")), "the script spins");
    const descendants = await descendantsOf(host.pid);
    const sleeper = Number(await Deno.readTextFile(join(cli.workspace, "sleeper")));
    assert.ok(descendants.some(({ command, state }) => command.includes("guest/python/") && state.startsWith("R")));
    assert.ok(await isRunning(sleeper));

    host.kill("SIGKILL");
    for (const pid of [sleeper, ...descendants.map(({ pid }) => pid)]) {
      await eventually(async () => !await isRunning(pid), `process ${pid} has ended`);
    }
  });
}
