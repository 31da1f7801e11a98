import assert from "node:assert/strict";
import { join, relative } from "node:path";
import { guestFolder, sandboxCommand } from "../../../runtime/sandbox/launch.ts";
import { testCli } from "../../support/cli.ts";
import { childrenOf, eventually, isRunning } from "../../support/processes.ts";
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
    const child = sandboxCommand({ engine, entry, assets: [join(own.path, "asset")], cacheDir: own.path }).spawn();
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
from pyodide.ffi import JsException
for attempt in [
    lambda: js.Deno.readTextFileSync(inputs["secret"]),
    lambda: js.Deno.readFileSync(js.Deno.args[1]),
    lambda: js.Deno.writeTextFileSync(inputs["secret"], "changed"),
    lambda: js.Deno.env.toObject(),
    lambda: js.Deno.Command.new("/bin/true").outputSync(),
    lambda: js.eval("1"),
]:
    try:
        attempt()
    except JsException as error:
        print(error.name)`,
    { inputs: { secret: join(t.workspace, "secret.txt") } },
  );
  assert.equal(run.output, `${"NotCapable\n".repeat(5)}EvalError\n`);
});

Deno.test("no child outlives a host that is killed, however busy it is", async () => {
  const script = `
tools.terminal(cmd="sleep 600 > /dev/null 2>&1 & echo $! > sleeper")
print("spinning")
while True: pass`;
  await using cli = await testCli({ files: { "spin.py": script } });

  const host = cli.start(["run", "spin.py"]);
  await host.sees("spinning");
  const children = await childrenOf(host.pid);
  const sleeper = Number(await Deno.readTextFile(join(cli.workspace, "sleeper")));
  assert.ok(children.some(({ command }) => command.includes("guest/python/main.ts")));
  assert.ok(await isRunning(sleeper));

  host.kill("SIGKILL");
  for (const pid of [sleeper, ...children.map(({ pid }) => pid)]) {
    await eventually(async () => !await isRunning(pid), `process ${pid} has ended`);
  }
});
