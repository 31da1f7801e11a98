import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { dockerConfig } from "../../../backends/machine/docker/config.ts";
import { openDocker } from "../../../backends/machine/docker/mod.ts";
import { HOLDER } from "../../../backends/machine/remote/transport.ts";
import { dockerEngine, HAS_DOCKER, IMAGE, imageRegistry } from "../../support/docker.ts";
import { eventually } from "../../support/processes.ts";
import { findProgram, freePort } from "../../support/programs.ts";
import { scratchFolder } from "../../support/runtime.ts";

const OPENSSL = findProgram("openssl");
const signal = new AbortController().signal;
const newIdentity = () => randomBytes(6).toString("hex");
const test = (name, fn, ignore = false) => Deno.test({ name, fn, ignore: ignore || !HAS_DOCKER });

let engine, certificates, tlsPort;

if (HAS_DOCKER) {
  Deno.test.beforeAll(async () => {
    certificates = await scratchFolder();
    tlsPort = freePort();
    engine = await dockerEngine(...OPENSSL ? await tlsArguments(certificates.path, tlsPort) : []);
  });
  Deno.test.afterEach(() => engine.removeContainers());
  Deno.test.afterAll(async () => {
    await engine?.[Symbol.asyncDispose]();
    await certificates[Symbol.asyncDispose]();
  });
}

/** One authority, and one certificate from it that serves both ends. */
async function tlsArguments(cwd, port) {
  const request = "req -x509 -newkey rsa:2048 -nodes -days 2";
  const lines = [
    `${request} -subj /CN=authority -keyout ca.key -out ca.pem`,
    `${request} -subj /CN=engine -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key ` +
    "-addext subjectAltName=IP:127.0.0.1,DNS:localhost -addext basicConstraints=CA:FALSE",
  ];
  for (const line of lines) assert((await new Deno.Command(OPENSSL, { args: line.split(" "), cwd }).output()).success);

  const files = [`--tlscacert=${cwd}/ca.pem`, `--tlscert=${cwd}/cert.pem`, `--tlskey=${cwd}/key.pem`];
  return [`--host=tcp://127.0.0.1:${port}`, "--tlsverify", ...files];
}

function open(settings = {}, needs = {}) {
  const config = dockerConfig.parse({ host: engine.host, image: IMAGE, ...settings });
  const usual = { env: {}, passed: {}, hostWorkspace: "/nowhere", identity: newIdentity(), notify() {}, signal };
  return openDocker({ config, ...usual, ...needs });
}

/** All that a script prints, on either stream. */
async function run(remote, script, { input = "", isCommand } = {}) {
  const channel = await remote.exec(`exec 2>&1; ${script}`, { signal, isCommand });
  const [output] = await Promise.all([
    new Response(channel.stdout).text(),
    new Blob([input]).stream().pipeTo(channel.stdin).catch(() => {}),
  ]);

  await channel.close();
  return output;
}

const refused = (opening, message) => assert.rejects(opening, { name: "ToolError", code: "unavailable", message });
const STATUS = "grep -E '^(CapBnd|NoNewPrivs)' /proc/self/status | cut -f2";
const LIMITS = `cd /sys/fs/cgroup; if [ -e pids.max ]; then cat pids.max memory.max; cut -d' ' -f1 cpu.max
  else cat pids/pids.max memory/memory.limit_in_bytes cpu/cpu.cfs_quota_us; fi`;

test("by default, root has Hermes' five capabilities and its limits", async () => {
  await using remote = await open();

  assert.equal(
    await run(remote, `id -u; touch /etc/new; ${STATUS}; ${LIMITS}`),
    `0\n00000000000000cb\n1\n256\n${5120 * 2 ** 20}\n100000\n`,
  );
});

test("read_only, cap_drop, user, network_mode and the limits hold inside, and leave places to write", async () => {
  const limits = { cpu: 0.5, memory_mb: 64, pids_limit: 40 };
  const confined = { read_only: true, cap_drop: ["ALL"], user: "1000:1000", network_mode: "none" };
  await using remote = await open({ ...confined, ...limits, env: { COLOUR: "red" } });

  assert.equal(
    await run(remote, `id -u; id -g; touch /new; ls /sys/class/net; echo $COLOUR; ${STATUS}; ${LIMITS}`),
    `1000\n1000\ntouch: /new: Read-only file system\nlo\nred\n0000000000000000\n1\n40\n${64 * 2 ** 20}\n50000\n`,
  );
  assert.equal((await engine.containers())[0].HostConfig.NetworkMode, "none");
  assert.equal(
    await run(remote, "for d in /tmp ~ /workspace; do cp /bin/busybox $d/echo && $d/echo $d; done; stat -c %u $d"),
    "/tmp\n/talaria-home\n/workspace\n1000\n",
  );
});

test("secrets are private files on a tmpfs, of which the engine knows nothing", async () => {
  const key = Uint8Array.from({ length: 256 }, (_, byte) => byte);
  await using host = await scratchFolder({ "a key": key, empty: "" });
  const settings = { read_only: true, user: 1000, credential_files: [join(host.path, "a key"), "empty"] };
  await using remote = await open(settings, { hostWorkspace: host.path, passed: { TOKEN: "hunter2 é\n" } });

  assert.equal(
    await run(remote, "cd /run/secrets; stat -fc %T .; stat -c '%n %a %u' *; cat TOKEN empty; base64 -w0 <a*"),
    `tmpfs\nTOKEN 600 1000\na key 600 1000\nempty 600 1000\nhunter2 é\n${key.toBase64()}`,
  );
  const [{ Id }] = await engine.containers();
  assert.doesNotMatch(JSON.stringify(await engine.docker.getContainer(Id).inspect()), /hunter2/);
  await refused(open({ credential_files: [join(host.path, "lost")] }), /lost in \/run\/secrets: it does not exist/);
  await refused(open({ binds: [`${host.path}:/run/secrets`] }), /Duplicate mount point: \/run\/secrets/);
});

test("a command that outgrows the memory or the process limit fails, and the container goes on", async () => {
  await using remote = await open({ memory_mb: 32, pids_limit: 24 });
  await run(remote, "touch /tmp/same");

  assert.match(await run(remote, "head -c 200000000 /dev/zero | tail -c 200000000 >/dev/null; echo $?"), /^137$/m);
  assert.match(await run(remote, `sh -c 'trap "kill 0" EXIT; for n in $(seq 40); do sleep 600 & done'`), /can't fork/);
  await eventually(async () => await run(remote, "ls /tmp") === "same\n", "there is room for a process");
});

test("hosts that race share one container, the last removes it, and the workspace outlasts it", async () => {
  const identity = newIdentity();
  const [last, ...others] = await Promise.all([1, 2, 3].map(() => open({}, { identity })));
  await run(others[0], "echo kept >/workspace/a; echo shared >/tmp/a");
  await Promise.all(others.map((remote) => remote[Symbol.asyncDispose]()));

  assert.deepEqual((await engine.containers()).map(({ Labels }) => Labels), [{ "talaria.workspace": identity }]);
  assert.equal(await run(last, "cat /tmp/a"), "shared\n");
  await last[Symbol.asyncDispose]();
  assert.deepEqual(await engine.containers(), []);

  await using later = await open({ user: "1000" }, { identity });
  assert.equal(await run(later, "echo more >>/workspace/a; cat /workspace/a; ls /tmp"), "kept\nmore\n");
  const { Labels } = await engine.docker.getVolume(`talaria-${identity}`).inspect();
  assert.deepEqual(Labels, { "talaria.workspace": identity });
});

test("a background process holds the container, which removes itself when that ends", async () => {
  await using host = await scratchFolder();
  const remote = await open({ mount_workspace: true }, { hostWorkspace: host.path });
  const waits = "touch /workspace/up; until [ -e /workspace/stop ]; do sleep 0.05; done; :";
  await run(remote, `(exec -a ${HOLDER} bash -c '${waits}') &>/dev/null & until [ -e /workspace/up ]; do :; done`);

  await remote[Symbol.asyncDispose]();
  assert.deepEqual((await engine.containers()).map(({ State }) => State), ["running"]);

  await Deno.writeTextFile(join(host.path, "stop"), "");
  await engine.gone();
});

test("a lost container is made again, and opening sweeps only Talaria's dead ones", async () => {
  for (const Labels of [{ "talaria.workspace": "old" }, { other: "kept" }]) {
    const container = await engine.docker.createContainer({ Image: IMAGE, Cmd: ["true"], Labels });
    await container.start();
    await container.wait();
  }
  const notices = [];
  await using remote = await open({}, { notify: ({ level }) => notices.push(level) });
  assert.deepEqual((await engine.containers()).slice(1).map(({ Labels }) => Labels), [{ other: "kept" }]);

  await run(remote, "touch /tmp/lost /workspace/kept");
  await engine.removeContainers();
  const again = await Promise.all([run(remote, "ls /tmp"), run(remote, "ls /workspace")]);
  assert.deepEqual([again, notices], [["", "kept\n"], ["warning"]]);
});

test("a row's lost container is not replaced by an empty one", async () => {
  await using remote = await open({}, { throwaway: {} });
  await engine.removeContainers();

  await assert.rejects(run(remote, "true"), { code: "unavailable", message: /lost, with this row's files/ });
  assert.deepEqual(await engine.containers(), []);
});

test("without persistence, each command has a fresh container with the same workspace and secrets", async () => {
  await using remote = await open({ persistent: false, user: "1000" }, { passed: { TOKEN: "secret\n" } });
  const isCommand = true;

  await run(remote, "echo kept >/workspace/a; touch /tmp/lost; sleep 600 &>/dev/null &", { isCommand });
  assert.equal((await engine.containers()).length, 1);
  assert.equal(await run(remote, "ls /tmp; cat /workspace/a /run/secrets/*", { isCommand }), "kept\nsecret\n");
  assert.equal(await run(remote, "cat /workspace/a"), "kept\n");
});

test("a throwaway shares no workspace, even a bound one, and leaves nothing", async () => {
  await using host = await scratchFolder({ mine: "" });
  const settings = { binds: [`${host.path}:/workspace`, `${host.path}:/data:ro`], user: "1000", image: "unused" };
  const needs = { identity: newIdentity(), throwaway: { image: IMAGE } };
  const before = (await engine.volumes()).length;
  {
    await using first = await open(settings, needs);
    await using second = await open({ ...settings, persistent: false }, needs);

    assert.equal(await run(first, "touch /workspace/first; ls /workspace"), "first\n");
    assert.equal(await run(second, "touch /workspace/second", { isCommand: true }), "");
    assert.equal(await run(second, "ls /workspace"), "second\n");
  }
  assert.deepEqual([await engine.containers(), (await engine.volumes()).length], [[], before]);
});

test("a host that is killed leaves no container, and no throwaway's volume", async () => {
  const config = dockerConfig.parse({ host: engine.host, image: IMAGE, persistent: false });
  const code = `
    import { openDocker } from "${import.meta.resolve("../../../backends/machine/docker/mod.ts")}";
    const { signal } = new AbortController();
    const needs = { ...${JSON.stringify({ config, identity: newIdentity() })}, env: {}, passed: {}, signal };
    for (const throwaway of [undefined, {}]) {
      await (await openDocker({ ...needs, throwaway })).exec("sleep 600", { signal, isCommand: true });
    }
    console.log("started");`;
  const before = (await engine.volumes()).length;
  const args = ["eval", "--config", join(import.meta.dirname, "../../../deno.json"), code];
  const host = new Deno.Command(Deno.execPath(), { args, stdout: "piped" }).spawn();

  for await (const _started of host.stdout) break;
  const running = await engine.containers();
  host.kill("SIGKILL");
  await host.status;

  assert.equal(running.length, 4);
  await engine.gone();
  await eventually(async () => (await engine.volumes()).length === before + 1, "only the shared workspace is left");
});

test("an image is pulled with progress, and one that the registry lacks is named", async () => {
  await using registry = imageRegistry(engine.tar);
  const notices = [];
  await using remote = await open({ image: registry.name }, { notify: (notice) => notices.push(notice) });

  assert.equal(await run(remote, "echo $FROM"), "registry\n");
  assert.deepEqual(notices[0], { level: "progress", message: `Pulling the image ${registry.name}.` });
  assert.match(notices.at(-1).message, /: 1 of 1 layers, \d+\.\d MB\.$/);
  await refused(open({ image: `${registry.address}/absent:1` }), /absent:1 and cannot pull it: .*manifest unknown/);
});

test("an engine out of reach, an image without bash and a bad setting each say what to do", async () => {
  await using empty = await scratchFolder();
  await engine.addImage("no-bash:1", new Uint8Array(10_240));

  await refused(open({ host: `unix://${empty.path}/d.sock` }), /^Cannot reach the Docker engine at .*d\.sock: .*Start/);
  await refused(open({ host: "ssh://me@127.0.0.1" }), /must be unix:\/\/\/path or tcp:/);
  await refused(open({ image: "no-bash:1" }), /^The image no-bash:1 cannot run bash: it has none/);
  await refused(open({ image: "no-bash:1" }, { throwaway: {} }), /cannot run bash/);
  await refused(open({ network_mode: "absent" }), /refused: network absent not found/);
  await engine.gone();
});

test("DOCKER_HOST and the TLS variables reach an engine over TCP, whose certificate is checked", async () => {
  await using distrustful = await scratchFolder();
  const env = { DOCKER_HOST: `tcp://127.0.0.1:${tlsPort}`, DOCKER_TLS_VERIFY: "1", HOME: distrustful.path };
  await using remote = await open({ host: undefined }, { env: { ...env, DOCKER_CERT_PATH: certificates.path } });

  assert.equal(await run(remote, "wc -c", { input: new Uint8Array(3_000_000) }), "3000000\n");
  await refused(open({ host: undefined }, { env }), /^Cannot reach .*(certificate|issuer)/i);
}, !OPENSSL);
