import assert from "node:assert/strict";
import { join } from "node:path";
import { Talaria } from "../../../../rpc/clients/typescript/mod.js";
import { TALARIA, testCli } from "../../../support/cli.ts";
import { childrenOf, descendantsOf, eventually, isRunning } from "../../../support/processes.ts";
import { deferred, proxy } from "./support.js";

const CLIENT = import.meta.resolve("../../../../rpc/clients/typescript/mod.js");

Deno.test("killing the server in mid-call loses no run, no output, and repeats no effect", async () => {
  await using cli = await testCli();
  await using stack = new AsyncDisposableStack();
  let api = await cli.serve();
  const link = stack.adopt(await proxy(api.url), (link) => link.close());
  const talaria = stack.use(new Talaria({ url: link.url, token: api.token }));

  async function kill() {
    api.server.kill("SIGKILL");
    await api.server.finish();
  }
  const restart = async () => link.target = (api = await cli.serve()).url;

  const paid = [];
  let output = "";
  let restarted;
  const run = await talaria.execute({
    language: "javascript",
    code: `
for (const n of [1, 2]) {
  await tools.terminal({ cmd: "echo " + n + " >> log" });
  console.log(await tools.pay({ n }));
}
console.log("asleep");
await new Promise((resolve) => setTimeout(resolve, 500));
await tools.pay({ n: 3 })`,
    tools: {
      // The first result is ready while there is no server to take it.
      async pay({ n }) {
        paid.push(n);
        if (n === 1) await kill().then(() => void (restarted = restart()));
        return `paid ${n}`;
      },
    },
    // The second kill interrupts the script itself.
    onOutput(text) {
      output += text;
      if (text.includes("asleep")) restarted = kill().then(restart);
    },
  });
  await restarted;

  assert.deepEqual([run.error, run.result, paid], [null, "paid 3", [1, 2, 3]]);
  assert.deepEqual([output, run.output], Array(2).fill("paid 1\npaid 2\nasleep\n"));
  assert.equal(await Deno.readTextFile(join(cli.workspace, "log")), "1\n2\n");

  // This run is cancelled on the new server, before the client finds that.
  const { body: { run_id } } = await api.post("/v1/runs", {
    language: "javascript",
    code: "console.log(1); await new Promise((resolve) => setTimeout(resolve, 5000))",
    wait: false,
  });
  const cancelled = await talaria.attach(run_id, {
    async onOutput() {
      await kill();
      api = await cli.serve();
      assert.equal((await api.settled(run_id)).status, "interrupted");
      await api.post(`/v1/runs/${run_id}/cancel`);
      link.target = api.url;
    },
  });
  assert.equal(cancelled.status, "interrupted");
});

Deno.test("a private server ends with a killed program, whose run another one finishes though its server dies", async () => {
  await using cli = await testCli();
  const options = { home: cli.home, workspace: cli.workspace, command: TALARIA };
  const program = `
import { Talaria } from "${CLIENT}";
const talaria = await Talaria.start(${JSON.stringify(options)});
await talaria.execute({
  language: "javascript",
  code: "[await tools.pay(), await tools.look(), await tools.ship()]",
  tools: {
    pay: () => "paid once",
    look: { effects: ["read"], execute: (_, { runId }) => new Promise(() => console.log(runId)) },
    ship() {},
  },
});`;

  await using node = new Deno.Command("node", { args: ["--input-type=module", "-e", program], stdout: "piped" })
    .spawn();
  const lines = node.stdout.pipeThrough(new TextDecoderStream()).getReader();
  const runId = (await lines.read()).value.trim();
  const processes = await descendantsOf(node.pid);

  node.kill("SIGKILL");
  await lines.cancel();
  assert.ok(processes.length > 1);
  for (const { pid } of processes) await eventually(async () => !await isRunning(pid), "the server has ended");

  const servers = async () => (await childrenOf(Deno.pid)).filter(({ command }) => command.includes("--private"));
  let shipped = 0;
  await using talaria = await Talaria.start(options);
  const { result, error } = await talaria.attach(runId, {
    tools: {
      pay: () => "paid twice",
      look: { effects: ["read"], execute: () => "seen" },
      async ship() {
        Deno.kill((await servers())[0].pid, "SIGKILL");
        return ++shipped;
      },
    },
  });
  assert.deepEqual(result, ["paid once", "seen", 1], error);

  await talaria.close();
  assert.deepEqual(await servers(), []);
});

Deno.test("start() passes on progress, warnings and errors", async () => {
  await using cli = await testCli({ config: "model: [\n" });
  await assert.rejects(Talaria.start({ home: cli.home }), { code: "start_failed", message: /config\.yaml/ });
  await assert.rejects(Talaria.start({ command: [join(cli.home, "missing")] }), {
    code: "start_failed",
    message: /ENOENT/,
  });

  const notices = [];
  const heard = deferred();
  const controller = new AbortController();
  const starting = Talaria.start({
    command: ["sh", "-c", "echo Fetching >&2; echo 'warning: Slow' >&2; exec sleep 60"],
    onNotice: (notice) => notices.push(notice) === 2 && heard.resolve(),
    signal: controller.signal,
  });

  await heard;
  controller.abort();
  await assert.rejects(starting, { name: "AbortError" });
  assert.deepEqual(notices, [{ level: "progress", message: "Fetching" }, { level: "warning", message: "Slow" }]);
});
