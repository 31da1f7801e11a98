import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:net";
import { modalConfig } from "../../../backends/machine/modal/config.ts";
import { openModal } from "../../../backends/machine/modal/mod.ts";
import { HOLDER } from "../../../backends/machine/remote/transport.ts";
import { canRunSandboxes, MISSING_IMAGE, startModal, TOKEN } from "../../support/modal.ts";
import { eventually } from "../../support/processes.ts";
import { machineContract } from "./machine_contract.ts";

const signal = new AbortController().signal;
const newIdentity = () => randomBytes(6).toString("hex");
const newest = () => modal.sandboxes.at(-1);

/** The mock of the test that is running. */
let modal;

function test(name, body) {
  Deno.test(`modal: ${name}`, { ignore: !canRunSandboxes }, async (context) => {
    await using _mock = modal = await startModal();
    await body(context);
  });
}

function open(config = {}, { env = TOKEN, ...needs } = {}) {
  const usual = { passed: {}, hostWorkspace: modal.scratch, identity: newIdentity(), notify() {} };
  return openModal({
    ...usual,
    signal,
    env: { ...modal.address, ...env },
    config: modalConfig.parse(config),
    ...needs,
  });
}

async function run(remote, script, input = "") {
  const channel = await remote.exec(script, { signal });
  const [stdout, stderr] = await Promise.all([
    new Response(channel.stdout).bytes(),
    new Response(channel.stderr).text(),
    new Blob([input]).stream().pipeTo(channel.stdin),
  ]);
  await channel.close();
  return { bytes: stdout, stdout: new TextDecoder().decode(stdout), stderr };
}

machineContract("modal", async () => {
  const mock = await startModal();
  return {
    terminal: { backend: "modal" },
    env: Object.entries(mock.env).map(([name, value]) => `${name}=${value}\n`).join(""),
    lose: mock.endAll,
    [Symbol.asyncDispose]: () => mock[Symbol.asyncDispose](),
  };
}, { ignore: !canRunSandboxes });

test("every setting reaches Modal", async () => {
  const names = { app: "hermes-sandbox", sandbox: "box", volume: "files", environment: "dev" };
  const sizes = { cpu: 4, memory_mb: 8192, timeout_idle_seconds: 600, timeout_seconds: 7200 };
  await using remote = await open({ ...names, ...sizes, image: "hermes/sandbox:latest" }, { cwd: "~/a project" });

  const { app, name, volume, image, definition: { resources, ...definition } } = newest();
  assert.deepEqual({ app: app.name, sandbox: name, volume, environment: app.environmentName }, names);
  assert.equal(image, "hermes/sandbox:latest");
  assert.deepEqual([resources.milliCpu, resources.milliCpuMax], [4000, 4000]);
  assert.deepEqual([resources.memoryMb, resources.memoryMbMax], [8192, 8192]);
  assert.deepEqual([definition.idleTimeoutSecs, definition.timeoutSecs], [600, 7200]);
  assert.deepEqual([remote.folder, definition.volumeMounts[0].mountPath], ["/root/a project", "/root/a project"]);
});

test("by default the names come from the identity, and a size of 0 sets no limit", async () => {
  await using remote = await open({ cpu: 0, memory_mb: 0 }, { identity: "0123456789ab" });

  const { app, name, volume, image, definition: { resources, idleTimeoutSecs } } = newest();
  assert.deepEqual([app.name, name, volume], ["talaria", "talaria-0123456789ab", "talaria-0123456789ab"]);
  assert.deepEqual([image, idleTimeoutSecs, resources.milliCpuMax, resources.memoryMbMax], ["python:3.13", 300, 0, 0]);
  assert.deepEqual([remote.folder, remote.isMetered], ["/workspace", true]);
});

test("hosts that start together share one sandbox, and one with other settings is warned", async () => {
  const [identity, before, notices] = [newIdentity(), modal.sandboxes.length, []];
  const remotes = await Promise.all([open({}, { identity }), open({}, { identity })]);
  await run(remotes[0], "echo shared >/tmp/note");
  assert.equal((await run(remotes[1], "cat /tmp/note")).stdout, "shared\n");
  for (const remote of remotes) await remote[Symbol.asyncDispose]();

  const notify = ({ message }) => notices.push(message);
  await using _same = await open({}, { identity, notify });
  assert.deepEqual(notices, []);

  await using _other = await open({ cpu: 2 }, { identity, notify });
  assert.match(notices[0], /is running with other settings/);
  assert.equal(modal.sandboxes.length, before + 1);
});

test("a folder that cannot hold a Volume draws a warning", async () => {
  const notices = [];
  await using remote = await open({}, { cwd: "~", notify: ({ message }) => notices.push(message) });

  assert.equal(remote.folder, "/root");
  assert.match(notices[0], /cannot mount a Volume at \/root, so only files under \/workspace outlive/);
});

test("a channel streams any bytes both ways, up to the end of input", async () => {
  await using remote = await open();
  const channel = await remote.exec("cat; echo done >&2", { signal });
  const [writer, reader] = [channel.stdin.getWriter(), channel.stdout.getReader()];

  await writer.write(Uint8Array.of(0, 255, 13, 10));
  assert.deepEqual([...(await reader.read()).value], [0, 255, 13, 10]);

  await writer.write(new Uint8Array(0));
  await writer.close();
  assert.equal((await reader.read()).done, true);
  assert.equal(await new Response(channel.stderr).text(), "done\n");
  await channel.close();

  const large = randomBytes(5 * 1024 * 1024);
  assert.ok(large.equals((await run(remote, "cat", large)).bytes));
});

test("closing a channel ends its outputs and the script's input", async () => {
  await using remote = await open();
  const channel = await remote.exec("cat", { signal });
  const output = new Response(channel.stdout).text();

  await Promise.all([channel.close(), channel.close()]);
  assert.equal(await output, "");
  assert.deepEqual(await [...newest().execs.values()][0].closed, [0, null]);
});

test("lost replies neither repeat a script nor repeat or drop a byte", async () => {
  await using remote = await open();
  for (const fault of ["start", "write", "read"]) modal.faults.add(fault);

  const input = randomBytes(300_000);
  assert.ok(input.equals((await run(remote, "echo ran >>/tmp/runs; cat", input)).bytes));
  assert.equal(modal.faults.size, 0);
  assert.equal((await run(remote, "cat /tmp/runs")).stdout, "ran\n");
});

const namedFor = (identity) => modal.sandboxes.filter(({ name }) => name === `talaria-${identity}`);

/** These spend their time waiting, for an idle limit or for the SDK's retries, so they run side by side. */
const WAITING = {
  async "an idle sandbox ends, and the next calls get one new sandbox with the workspace's files"() {
    const identity = newIdentity();
    await using remote = await open({ timeout_idle_seconds: 2 }, { identity });
    await run(remote, "echo kept >/workspace/note; echo lost >/tmp/note");
    const before = namedFor(identity);
    await before.at(-1).ended;

    const results = await Promise.all([1, 2, 3].map(() => run(remote, "cat /workspace/note /tmp/note")));
    assert.deepEqual(results.map(({ stdout }) => stdout), ["kept\n", "kept\n", "kept\n"]);
    assert.equal(namedFor(identity).length, before.length + 1);
  },

  async "a background process keeps the sandbox awake after its host has gone, until it ends"() {
    const identity = newIdentity();
    {
      await using remote = await open({ timeout_idle_seconds: 2 }, { identity });
      await run(remote, `(exec -a ${HOLDER} bash -c 'sleep 3; echo finished >/workspace/note; :') <&- &>/dev/null &`);
    }
    await namedFor(identity).at(-1).ended;

    await using remote = await open({}, { identity });
    assert.equal((await run(remote, "cat /workspace/note")).stdout, "finished\n");
  },

  async "a server that hangs up is an error"() {
    await using server = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
    await once(server, "listening");

    const env = { ...TOKEN, MODAL_SERVER_URL: `http://127.0.0.1:${server.address().port}` };
    await assert.rejects(open({}, { env }), { code: "unavailable", message: /Modal cannot be reached/ });
  },
};

test("as time passes", async ({ step }) => {
  // Deno cannot check steps that overlap. The test's own check covers what they leave open.
  const overlapping = { sanitizeOps: false, sanitizeResources: false, sanitizeExit: false };
  await Promise.all(Object.entries(WAITING).map(([name, fn]) => step({ name, fn, ...overlapping })));
});

test("a throwaway is new, has the row's image and no Volume, and is terminated", async () => {
  const identity = newIdentity();
  await using _kept = await open({ image: "usual" }, { identity });
  const remote = await open({ image: "usual" }, { identity, throwaway: { image: "row:1" } });
  const sandbox = newest();
  assert.deepEqual([sandbox.image, sandbox.name, sandbox.definition.volumeMounts], ["row:1", undefined, []]);
  assert.equal((await run(remote, "echo hello")).stdout, "hello\n");

  await remote[Symbol.asyncDispose]();
  assert.deepEqual(modal.sandboxes.slice(-2).map(({ result }) => result), [undefined, { status: 3 }]);
});

test("a throwaway that has ended is not replaced by an empty one", async () => {
  await using remote = await open({}, { throwaway: {} });
  await newest().end();
  await assert.rejects(run(remote, "true"), { code: "unavailable", message: /has ended, with its files/ });
});

test("a throwaway that is given up while it starts is terminated", async () => {
  const [controller, mark] = [new AbortController(), crypto.randomUUID()];
  const env = { ...TOKEN, MODAL_TEST_MARK: mark };
  const needs = { throwaway: {}, env, signal: controller.signal, notify: () => controller.abort() };
  await assert.rejects(open({}, needs), { name: "AbortError" });
  const worker = workerMarked(mark);

  await eventually(newest, "the sandbox has been created");
  await newest().ended;
  assert.deepEqual(newest().result, { status: 3 });
  await eventually(() => !existsSync(`/proc/${worker}`), "the worker has ended");
});

/** The worker of the remote that was opened with `mark` in its environment. */
function workerMarked(mark) {
  const isMarked = (pid) => {
    try {
      return Deno.readTextFileSync(`/proc/${pid}/environ`).includes(mark);
    } catch {
      return false;
    }
  };
  const childrenOf = ({ name }) => Deno.readTextFileSync(`/proc/self/task/${name}/children`).match(/\d+/g) ?? [];
  return Number([...Deno.readDirSync("/proc/self/task")].flatMap(childrenOf).find(isMarked));
}

test("a crash of the SDK's process ends the open channels, and the next call takes the sandbox over", async () => {
  const mark = crypto.randomUUID();
  const remote = await open({}, { throwaway: {}, env: { ...TOKEN, MODAL_TEST_MARK: mark } });
  const sandbox = newest();
  await run(remote, "echo before >/tmp/note");

  const channel = await remote.exec("cat", { signal });
  Deno.kill(workerMarked(mark), "SIGKILL");
  assert.equal(await new Response(channel.stdout).text(), "");
  await channel.close();

  assert.equal((await run(remote, "cat /tmp/note")).stdout, "before\n");
  await remote[Symbol.asyncDispose]();
  assert.deepEqual(sandbox.result, { status: 3 });
});

test("an image that cannot be had, or is no image's name, is an error", async () => {
  await assert.rejects(open({ image: MISSING_IMAGE }), { code: "unavailable", message: /manifest unknown/ });
  await assert.rejects(open({}, { throwaway: { image: "a\nRUN b" } }), { message: /is not an image/ });
});

test("a bad token is rejected, with a hint and without the secret", async () => {
  await assert.rejects(open({}, { env: { ...modal.env, MODAL_TOKEN_SECRET: "as-mistaken" } }), {
    code: "unavailable",
    message: "Modal refused the token: Wrong token secret. Run `modal token new`, " +
      "or set MODAL_TOKEN_ID and MODAL_TOKEN_SECRET with `talaria config set`.",
  });
});

test("a missing token, or half of one, is reported before any call", async () => {
  const before = modal.calls.length;
  await assert.rejects(open({}, { env: {} }), { code: "unavailable", message: /no token for Modal.*modal token new/ });
  await assert.rejects(open({}, { env: { MODAL_TOKEN_ID: "ak-1" } }), { message: /MODAL_TOKEN_SECRET is not set/ });
  assert.equal(modal.calls.length, before);
});

test("without a token in the environment, the profile file's is used", async () => {
  await Deno.writeTextFile(
    modal.env.MODAL_CONFIG_PATH,
    `[work]\ntoken_id = "${TOKEN.MODAL_TOKEN_ID}"\ntoken_secret = "${TOKEN.MODAL_TOKEN_SECRET}"\n`,
  );

  await using remote = await open({}, { env: { MODAL_PROFILE: "work" } });
  assert.equal((await run(remote, "echo in")).stdout, "in\n");
});
