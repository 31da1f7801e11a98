import assert from "node:assert/strict";
import { join } from "node:path";
import { scratchFolder, SHARED_CACHE, testRuntime } from "../../support/runtime.ts";
import { HAS_SSHD, startSshd } from "../../support/sshd.ts";
import { machineContract } from "./machine_contract.ts";

const MAIN = join(import.meta.dirname, "..", "..", "..", "cli", "main.ts");
const test = (name, body) => Deno.test(`ssh: ${name}`, { ignore: !HAS_SSHD }, body);

machineContract("ssh", async () => {
  const sshd = await startSshd({ homeFiles: { ".bashrc": "echo Welcome; echo Beware >&2" } });

  return {
    terminal: { backend: "ssh", cwd: "~/work", ssh: sshd.config },
    lose: sshd.relay.cut,
    [Symbol.asyncDispose]: sshd[Symbol.asyncDispose],
  };
}, { ignore: !HAS_SSHD });

async function denoCache() {
  const { stdout } = await new Deno.Command(Deno.execPath(), { args: ["info", "--json"] }).output();
  return JSON.parse(new TextDecoder().decode(stdout)).denoDir;
}

/** The command line, for a local user whose home is a scratch folder with the key at `~/.ssh/id_ed25519`. */
async function localUser(sshd, yaml) {
  const folder = await scratchFolder({
    "user/.ssh/id_ed25519": await Deno.readTextFile(sshd.config.identity_file),
    "talaria/config.yaml": `${yaml}sandbox:\n  cache_dir: ${JSON.stringify(SHARED_CACHE)}\n`,
  });
  const home = join(folder.path, "user");
  const env = {
    HOME: home,
    TALARIA_HOME: join(folder.path, "talaria"),
    SSH_AUTH_SOCK: "",
    DENO_DIR: await denoCache(),
  };

  return {
    home,
    names: async () => (await Array.fromAsync(Deno.readDir(home))).map(({ name }) => name),

    async call(tool, args) {
      const line = ["run", "-A", MAIN, "call", tool, JSON.stringify(args)];
      const { code, ...outputs } = await new Deno.Command(Deno.execPath(), { args: line, env, cwd: home }).output();
      const [stdout, stderr] = [outputs.stdout, outputs.stderr].map((bytes) => new TextDecoder().decode(bytes));

      assert.equal(code, 0, stdout + stderr);
      return { result: JSON.parse(stdout), stderr };
    },
    [Symbol.asyncDispose]: folder[Symbol.asyncDispose],
  };
}

test("the specification's example works, and ~ is the remote home", async () => {
  await using sshd = await startSshd();
  await using user = await localUser(
    sshd,
    `terminal:
  backend: ssh
  ssh:
    host: 127.0.0.1
    user: ${sshd.config.user}
    identity_file: ~/.ssh/id_ed25519
    port: ${sshd.config.port}
    request_pty: true
    keep_alive: 30
`,
  );

  const { stderr } = await user.call("write_file", { path: "~/r.txt", content: "x" });
  assert.match(stderr, new RegExp(`Added the host key .* to ${user.home}/.ssh/known_hosts`));

  assert.equal((await user.call("terminal", { cmd: "test -t 1 && cat ~/r.txt" })).result.stdout, "x");
  assert.equal(await Deno.readTextFile(join(sshd.home, "r.txt")), "x");
  assert.deepEqual(await user.names(), [".ssh"]);
});

test("Hermes' flat keys work, and the folder is ~ by default", async () => {
  await using sshd = await startSshd();
  const { host, user, port, identity_file, known_hosts } = sshd.config;
  const flat = { ssh_host: host, ssh_user: user, ssh_port: port, ssh_key: identity_file };
  await using t = await testRuntime({
    config: { terminal: { backend: "ssh", cwd: ".", ...flat, ssh: { known_hosts } } },
  });

  assert.equal((await t.call("terminal", { cmd: "pwd" })).stdout, `${sshd.home}\n`);
});

test("a server that cannot be used is an error, and nothing runs locally", async () => {
  await using sshd = await startSshd({ settings: ["MaxSessions 1"] });
  await using t = await testRuntime({ config: { terminal: { backend: "ssh", ssh: sshd.config } } });

  const call = t.call("terminal", { cmd: `touch ${t.workspace}/ran` });
  await assert.rejects(call, { code: "unavailable", message: /only one channel/ });
  assert.deepEqual(await Array.fromAsync(Deno.readDir(t.workspace)), []);
});

test("two channels are enough for parallel calls, and for ending one that holds the last", async () => {
  await using sshd = await startSshd({ settings: ["MaxSessions 2"] });
  await using t = await testRuntime({ config: { terminal: { backend: "ssh", ssh: sshd.config } } });
  const numbers = Array.from({ length: 12 }, (_, n) => n);

  await t.call("terminal", { cmd: "true" });
  await assert.rejects(t.call("terminal", { cmd: "sleep 300", timeout: 1 }), { code: "timeout" });

  const results = await Promise.all(numbers.map((n) => t.call("terminal", { cmd: `echo ${n}` })));
  assert.deepEqual(results.map(({ stdout }) => Number(stdout)), numbers);
});
