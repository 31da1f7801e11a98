import assert from "node:assert/strict";
import { TALARIA, testCli } from "../support/cli.ts";
import { descendantsOf, eventually, isRunning } from "../support/processes.ts";
import { apiClient, TOKEN } from "../support/server.ts";

const SLEEPER = 'await tools.terminal({ cmd: "sleep 600" })';

/** Starts a command that will not end, and gives every process below `root` once that is among them. */
async function keepBusy(api, root) {
  const { run_id } = await api.js(SLEEPER, { wait: false });
  const processes = await eventually(async () => {
    const below = await descendantsOf(root);
    return below.some(({ command }) => command === "sleep 600") && below;
  }, "the command has started");
  return { run_id, processes };
}

function allEnded(processes) {
  const running = () => Promise.all(processes.map(({ pid }) => isRunning(pid)));
  return eventually(async () => !(await running()).includes(true), "every process has ended");
}

Deno.test("a private server takes only its parent's token, and stops at once when its stdin closes", async () => {
  const config = "server: { host: 0.0.0.0, tokens: { other: { token: another-token, toolsets: [file] } } }\n";
  await using cli = await testCli({ config });
  await Deno.writeTextFile(`${cli.home}/.env`, "TALARIA_TOKEN=the-token-in-dotenv\n");

  const server = cli.start(["serve", "--port", "0", "--private"]);
  const line = await server.sees("\n");
  const { url } = JSON.parse(line);
  assert.match(url, /^http:\/\/127\.0\.0\.1:\d+$/);
  for (const token of ["another-token", "the-token-in-dotenv"]) {
    assert.equal((await apiClient(url, token).get("/v1/runs")).status, 401);
  }

  const { run_id, processes } = await keepBusy(apiClient(url), server.pid);
  assert.deepEqual(await server.finish(), { code: 0, stdout: line, stderr: "" });
  await allEnded(processes);
  assert.equal(JSON.parse((await cli.run(["runs", "show", run_id, "--json"])).stdout).status, "interrupted");
});

Deno.test("a private server ends with all its processes when its parent is killed, though stdin stays open", async () => {
  await using cli = await testCli();
  await using parent = new Deno.Command("sh", {
    args: ["-c", '"$@"; :', "sh", ...TALARIA, "serve", "--private"],
    env: { TALARIA_HOME: cli.home, TALARIA_TOKEN: TOKEN },
    cwd: cli.workspace,
    stdin: "piped",
    stdout: "piped",
  }).spawn();
  const output = parent.stdout.pipeThrough(new TextDecoderStream()).getReader();
  const { processes } = await keepBusy(apiClient(JSON.parse((await output.read()).value).url), parent.pid);

  parent.kill("SIGKILL");
  await allEnded(processes);
  await Promise.all([output.cancel(), parent.stdin.close()]);
});

Deno.test("a private server needs a token", async () => {
  await using cli = await testCli();
  const { code, stderr } = await cli.run(["serve", "--private"], "", { TALARIA_TOKEN: "" });

  assert.equal(code, 2);
  assert.match(stderr, /takes its token from the variable TALARIA_TOKEN/);
});
