import assert from "node:assert/strict";
import { localTerminal } from "../../../backends/machine/local/local_terminal.ts";
import { commandEnvironment } from "../../../backends/machine/shell/command_environment.ts";
import { Reaper } from "../../../runtime/process/reaper.ts";
import { collect, run, start, terminalContract } from "./terminal_contract.ts";

function open(env = {}) {
  const reaper = new Reaper();
  const host = { PATH: Deno.env.get("PATH"), HOME: "/home/someone", PASSED: "yes", HELD_BACK_TOKEN: "no", ...env };
  const backend = localTerminal({ reaper, env: commandEnvironment(host, ["PASSED"]), passthrough: ["PASSED"] });
  return { backend, [Symbol.asyncDispose]: () => reaper[Symbol.asyncDispose]() };
}

/** A backend whose PATH has only these programs. */
async function openWithOnly(programs) {
  const stack = new AsyncDisposableStack();
  const folder = stack.adopt(await Deno.makeTempDir(), (path) => Deno.remove(path, { recursive: true }));

  for (const name of programs) await Deno.symlink(`/bin/${name}`, `${folder}/${name}`);
  return Object.assign(stack, { backend: stack.use(open({ PATH: folder })).backend });
}

terminalContract("local", open);
terminalContract("local (no setsid, as on macOS)", () => openWithOnly(["bash", "cat", "sleep"]));

Deno.test("a missing bash is unavailable", async () => {
  await using opened = await openWithOnly([]);
  await assert.rejects(start(opened.backend, "true"), { code: "unavailable", message: /needs bash/ });
});

Deno.test("commands get what development needs, and no credentials", async () => {
  const kept = {
    TZ: "UTC",
    LC_TIME: "C",
    CARGO_HOME: "/c",
    SSL_CERT_FILE: "/ca.pem",
    http_proxy: "http://proxy:1",
    AWS_PROFILE: "staging",
    KUBECONFIG: "/k",
    GOOGLE_APPLICATION_CREDENTIALS: "/key.json",
    PGHOST: "db",
  };
  const dropped = {
    OPENAI_API_KEY: "k",
    CONDA_TOKEN: "t",
    AWS_SECRET_ACCESS_KEY: "k",
    PGPASSWORD: "p",
    DOCKER_HOST: "tcp://me:pw@docker",
    SSH_AUTH_SOCK: "/s",
    DATABASE_URL: "postgres://db",
    BASH_ENV: "/startup",
    HTTPS_PROXY: "http://me:pw@proxy:1",
    ALL_PROXY: "me:pw@proxy:1",
    PIP_INDEX_URL: "https://index.invalid/simple?sig=abc",
  };
  await using opened = open({ ...kept, ...dropped });

  const [stdout] = await run(opened.backend, "env");
  const seen = Object.entries({ ...kept, ...dropped }).filter(([name, value]) => stdout.includes(`${name}=${value}\n`));
  assert.deepEqual(Object.fromEntries(seen), kept);
});

Deno.test("kill reaches a job in a group of its own", { ignore: Deno.build.os !== "linux" }, async () => {
  await using opened = open();
  const shell = await start(opened.backend, "set -m; sleep 300 &");
  await shell.exited;

  await shell.kill();
  assert.deepEqual(await collect(shell), ["", "", 0]);
});

Deno.test("closing the backend ends a shell's remaining jobs, and stops polling for them", async () => {
  await using opened = open();
  const shell = await start(opened.backend, "sleep 300 &");
  await shell.exited;

  await opened.backend[Symbol.asyncDispose]();
  assert.deepEqual(await collect(shell), ["", "", 0]);
});

Deno.test("a command does not outlive a host that is killed", async () => {
  const folder = await Deno.makeTempDir();
  const fifo = `${folder}/held`;
  await new Deno.Command("mkfifo", { args: [fifo] }).output();

  const script = `
    import { localTerminal } from "${import.meta.resolve("../../../backends/machine/local/local_terminal.ts")}";
    import { Reaper } from "${import.meta.resolve("../../../runtime/process/reaper.ts")}";
    const backend = localTerminal({ reaper: new Reaper(), env: Deno.env.toObject(), passthrough: [] });
    const shell = await backend.start("read; exec >'${fifo}'; sleep 300 & sleep 300", { signal: new AbortController().signal });
    await shell.stdin.close();`;
  const host = new Deno.Command(Deno.execPath(), { args: ["eval", script] }).spawn();

  const held = await Deno.open(fifo);
  host.kill("SIGKILL");
  await host.status;

  assert.equal(await new Response(held.readable).text(), "");
  await Deno.remove(folder, { recursive: true });
});
