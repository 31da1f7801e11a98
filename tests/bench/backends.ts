/** What a warm `terminal` call costs on a remote backend, beside the exec of the library that carries it. */

import { once } from "node:events";
import { promisify } from "node:util";
import ssh2 from "ssh2";
import { dockerEngine, HAS_DOCKER } from "../support/docker.ts";
import { testRuntime } from "../support/runtime.ts";
import { HAS_SSHD, startSshd } from "../support/sshd.ts";
import { inTurns, mean, milliseconds, succeeded } from "./timing.ts";
import { pythonCalls } from "./workloads.ts";

const ROUNDS = 5;

export async function* backends() {
  if (HAS_SSHD) yield* overSsh();
  else console.error("ssh is left out: it needs sshd.");

  if (HAS_DOCKER) yield* inDocker();
  else console.error("docker is left out: it needs dockerd, busybox, a static bash and root.");
}

async function* overSsh() {
  await using sshd = await startSshd();
  const ssh = { ...sshd.config, port: sshd.directPort };
  await using t = await warmRuntime({ backend: "ssh", ssh });

  const privateKey = await Deno.readTextFile(ssh.identity_file);
  const client = new ssh2.Client().connect({ host: ssh.host, port: ssh.port, username: ssh.user, privateKey });
  using _ = { [Symbol.dispose]: () => client.end() };
  await once(client, "ready");

  // Without this the baseline would be some twenty times slower, and no challenge.
  client.setNoDelay(true);

  const exec = promisify(client.exec.bind(client));
  yield* compare(t, "ssh", 100, "ssh2's exec", async () => await once((await exec("true")).resume(), "close"));
}

async function* inDocker() {
  await using engine = await dockerEngine();
  await using t = await warmRuntime(engine.terminal());
  const [container] = await engine.containers();

  yield* compare(t, "docker", 10, "dockerode's exec", () => engine.bareExec(container, "true"));
}

async function warmRuntime(terminal) {
  const t = await testRuntime({ config: { terminal } });
  await t.call("terminal", { cmd: "true" }).catch(async (error) => {
    await t[Symbol.asyncDispose]();
    throw error;
  });
  return t;
}

async function* compare(t, backend, count, name, bareExec) {
  const each = async (args) =>
    await milliseconds(() => succeeded(t.python(pythonCalls(count, "terminal", args)))) / count;

  const [bare, plain, stateful] = await inTurns(
    ROUNDS,
    () => mean(count, bareExec),
    () => each('{"cmd": "true"}'),
    () => each('{"cmd": f"export N={n}"}'),
  );
  const row = { unit: "ms", baseline: { name, value: bare }, atMost: 2 };

  yield { work: `One terminal call on ${backend}`, value: plain, ...row };
  yield { work: `One terminal call on ${backend} that changes the shell's state`, value: stateful, ...row };
}
