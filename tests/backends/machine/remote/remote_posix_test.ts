import assert from "node:assert/strict";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { remotePosix } from "../../../../backends/machine/remote/posix/mod.ts";
import { startDaytona } from "../../../support/daytona.ts";
import { eventually, isRunning } from "../../../support/processes.ts";
import { findProgram } from "../../../support/programs.ts";
import { connectTo, sshMachine } from "../../../support/remote_posix.ts";
import { scratchFolder } from "../../../support/runtime.ts";
import { HAS_SSHD } from "../../../support/sshd.ts";
import { outcome } from "../files/posix_contract.ts";

const ignore = Deno.build.os !== "linux" || !HAS_SSHD;
const test = (name, body) => Deno.test(`remote posix: ${name}`, { ignore }, body);

const { signal } = new AbortController();
const CREATE = { read: true, write: true, create: true };
const X = new TextEncoder().encode("x");
const HELPERS = { python: {}, bash: { python: "exit 1" } };

async function isLocked(path) {
  using file = await Deno.open(path);
  return !await file.tryLock(true);
}

async function openLocked(posix, path) {
  const fd = await posix.open(path, CREATE, 0o666);
  await posix.lockFile(fd, "exclusive");
  assert.equal(await isLocked(path), true);
  return fd;
}

const released = (path) => eventually(async () => !await isLocked(path), "the lock is released");

/** Python reads the link itself. */
const pythonPid = async (posix) => Number(await posix.readlink("/proc/self"));

test("with two channels, it starts while a command holds the last, and leaves that one to commands", async () => {
  await using machine = await sshMachine({ settings: ["MaxSessions 2"] });
  const { connection, posix, root } = machine;

  const command = await connection.start("cat", { signal, isCommand: true });
  const fd = await posix.open(`${root}/file`, CREATE, 0o666);
  await command.kill();

  await posix.write(fd, 0, X);
  const next = await connection.start(`cat ${root}/file`, { signal, isCommand: true });
  assert.deepEqual(await Promise.all([new Response(next.stdout).text(), next.exited]), ["x", 0]);
});

test("a helper that is stuck holds up no other request, and its death ends no command", async () => {
  await using machine = await sshMachine();
  const { connection, posix, root } = machine;
  const command = await connection.start("cat", { signal, isCommand: true });
  const [fd, pid] = [await posix.open(`${root}/file`, CREATE, 0o666), await pythonPid(posix)];

  Deno.kill(pid, "SIGSTOP");
  const calls = Promise.allSettled([posix.sync(fd, "all"), posix.write(fd, 0, new Uint8Array(200_000))]);
  assert.equal((await connection.run("echo served")).stdout.toString(), "served\n");

  Deno.kill(pid, "SIGKILL");
  assert.deepEqual((await calls).map(({ reason }) => reason.code), ["outcome_unknown", "outcome_unknown"]);
  assert.equal((await posix.stat(`${root}/file`)).size, 0);

  await command.stdin.close();
  assert.equal(await command.exited, 0);
});

for (const [name, options] of Object.entries(HELPERS)) {
  test(`a lost connection ends the ${name} helper, and its descriptors never name another file`, async () => {
    await using machine = await sshMachine(options);
    const { posix, root, sshd } = machine;
    const old = await openLocked(posix, `${root}/old`);

    sshd.relay.forget();
    await assert.rejects(posix.fstat(old), { code: "outcome_unknown" });
    await released(`${root}/old`);

    const fresh = await openLocked(posix, `${root}/new`);
    await assert.rejects(posix.write(old, 0, X), { code: "ESTALE", reason: /Open it again/ });
    await posix.close(old);
    assert.equal((await posix.fstat(fresh)).size, 0);

    await machine.disconnect();
    await released(`${root}/new`);
    await assert.rejects(posix.stat(root), { message: "The runtime was closed." });
  });
}

test("each helper outlasts a host that has nothing to ask, but not one that has gone silent", async () => {
  await Promise.all(
    Object.values(HELPERS).map(async (options) => {
      await using machine = await sshMachine(options);
      await using posix = remotePosix(machine.connection, { idleMs: 1, timeoutSeconds: 2 });
      const path = `${machine.root}/file`;
      await openLocked(posix, path);

      await sleep(2200);
      assert.equal(await isLocked(path), true);

      machine.sshd.relay.silence();
      await released(path);
      machine.sshd.relay.cut();
    }),
  );
});

test("a connection that died before the first call costs no call, and a machine that is away is unavailable", async () => {
  await using machine = await sshMachine();
  const { posix, root, sshd } = machine;

  sshd.relay.forget();
  assert.equal(await posix.realPath(root), root);

  await sshd[Symbol.asyncDispose]();
  await posix.stat(root).catch(() => {});
  await assert.rejects(posix.stat(root), { code: "unavailable" });
});

test("on a metered backend, the helper stays only while it is in use", async () => {
  await using service = startDaytona();
  await using machine = await connectTo("daytona", { api_url: service.url }, { env: { DAYTONA_API_KEY: service.key } });
  await using posix = remotePosix(machine.connection, { idleMs: 50, timeoutSeconds: 60 });

  const fd = await posix.open(`${machine.workspace}/file`, CREATE, 0o666);
  const pid = await pythonPid(posix);
  await sleep(150);
  await posix.write(fd, 0, X);

  await posix.close(fd);
  assert.equal(await outcome(() => posix.open(`${machine.workspace}/missing`, {}, 0)), "ENOENT");
  await eventually(async () => !await isRunning(pid), "the helper has ended");
  assert.equal((await posix.stat(`${machine.workspace}/file`)).size, 1);
});

test("no module of the workspace, the home folder or PYTHONPATH is imported", async () => {
  const trap = "raise SystemExit('imported')";
  const modules = { "struct.py": trap, "typing.py": trap, "sitecustomize.py": trap };
  await using folder = await scratchFolder(modules);
  await using machine = await sshMachine({
    python: `echo A wrapper speaks; cd ${folder.path}; exec ${findProgram("python3")} "$@"`,
    exports: `PYTHONPATH=${folder.path} PYTHONHOME=${folder.path}`,
  });

  const fd = await machine.posix.open(join(machine.root, "file"), CREATE, 0o666);
  assert.equal(await machine.posix.findLock(fd, ["exclusive", 0, 0]), null);
});

test("a script can read the command line of the control shell", async () => {
  await using machine = await sshMachine();
  const { connection, posix } = machine;
  const path = `/proc/${(await connection.run("printf $$")).stdout}/cmdline`;

  const bytes = await posix.read(await posix.open(path, {}, 0), 0, 100_000);
  assert.deepEqual(bytes, await Deno.readFile(path));
  assert.deepEqual(new Uint8Array((await connection.run(`cat ${path}`)).stdout), bytes);
});

test("replies that make no sense are refused", async () => {
  // It answers each request with the text of the file `reply`, which is a format for printf.
  await using folder = await scratchFolder();
  await using machine = await sshMachine({
    python: `echo helper started; exec <&3 >&4; read -r mark; printf %s "$mark"
      while read -r; do printf "$(<${folder.path}/reply)%s" "" "$mark$mark"; done`,
  });
  const { posix } = machine;
  const reply = (text) => Deno.writeTextFile(join(folder.path, "reply"), text);

  await reply("");
  const fd = await posix.open("/file", {}, 0);
  const cases = [
    ["81a4|1|2", () => posix.stat("/file")],
    ["4096|-1|1|1|1|1", () => posix.statfs("/")],
    ["/workspace/../etc", () => posix.realPath("/file")],
    ["relative", () => posix.realPath("/file")],
    ["a\\0b", () => posix.readlink("/file")],
    ["4000 1 ./../\\n", () => posix.list("/")],
    ["8000 1 ./a/b/\\n", () => posix.list("/")],
    ["too long", () => posix.read(fd, 0, 2)],
    ["1", () => posix.write(fd, 0, new Uint8Array(0))],
    ["none|0|0", () => posix.findLock(fd, ["shared", 0, 0])],
    ["%70000000s", () => posix.list("/")],
  ];
  for (const [text, call] of cases) {
    await reply(text);
    await assert.rejects(call(), { code: "failed", message: /makes no sense/ }, text);
  }
});
