import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { ControlShell } from "../../../backends/machine/remote/control_shell.ts";
import { testRuntime } from "../../support/runtime.ts";
import { eventually } from "../../support/processes.ts";
import { findProgram } from "../../support/programs.ts";
import { HAS_SSHD, sshRemote, startSshd } from "../../support/sshd.ts";

const test = (name, body) => Deno.test(`ssh: ${name}`, { ignore: !HAS_SSHD }, body);
const text = (stream) => new Response(stream).text();

test("calls beyond the server's limit wait their turn on one connection, and can be aborted", async () => {
  await using sshd = await startSshd({ settings: ["MaxSessions 3"] });
  await using ssh = await sshRemote(sshd.config);
  const standing = await ssh.exec("cat");

  const numbers = Array.from({ length: 30 }, (_, n) => `${n}\n`);
  const outputs = await Promise.all(numbers.map((n) => ssh.run(`echo ${n.trim()} | tee -a ~/ran`)));
  assert.deepEqual(outputs.map(([stdout]) => stdout), numbers);

  const held = await Promise.all([ssh.exec("cat"), ssh.exec("cat")]);
  const abort = new AbortController();
  const aborted = ssh.run("echo aborted >> ~/ran", { signal: abort.signal });
  const patient = ssh.run("wc -l < ~/ran");
  assert.equal(await ssh.remote.upload(join(sshd.home, "file"), new Uint8Array(1), ssh.signal), false);

  abort.abort(new Error("Enough."));
  await assert.rejects(aborted, { message: "Enough." });
  await held[0].close();
  assert.equal(Number((await patient)[0]), 30);

  await Promise.all([standing.close(), held[1].close()]);
  assert.equal(sshd.relay.connections(), 1);
});

test("a refusal that comes too early does not lower the limit", async () => {
  await using sshd = await startSshd({ settings: ["MaxSessions 2"] });
  await using ssh = await sshRemote(sshd.config);
  const standing = await ssh.exec("cat");

  // Each channel is asked for just as the last has closed. Taken at their word, the refusals would stall this for minutes.
  const signal = AbortSignal.timeout(60_000);
  const outputs = await Promise.all(Array.from({ length: 40 }, () => ssh.run("echo ran", { signal })));
  assert.deepEqual(outputs, Array(40).fill(["ran\n", ""]));
  await standing.close();
});

test("a server that allows one channel is named as the cause", async () => {
  await using sshd = await startSshd({ settings: ["MaxSessions 1"] });
  await using ssh = await sshRemote(sshd.config);

  const standing = await ssh.exec("cat");
  await assert.rejects(ssh.run("true"), { code: "unavailable", message: /only one channel.*Raise MaxSessions/ });
  await standing.close();
});

test("commands in quick succession find a shell waiting, which ends if it is not needed", async () => {
  await using sshd = await startSshd({ homeFiles: { ".bashrc": "echo $$ >> ~/shells" } });
  await using t = await testRuntime({ config: { terminal: { backend: "ssh", ssh: sshd.config } } });
  const shells = async () => (await Deno.readTextFile(join(sshd.home, "shells"))).trim().split("\n");
  const loginShell = async () => (await t.call("terminal", { cmd: "echo $PPID" })).stdout.trim();

  const first = await loginShell();
  await eventually(async () => {
    await loginShell();
    const started = await shells();
    return started.includes(await loginShell());
  }, "a command runs in a shell that was started before it");

  const since = async () => (await shells()).slice((await shells()).indexOf(first));
  const isRunning = async (pid) => (await new Deno.Command("ps", { args: ["-p", pid] }).output()).success;
  await eventually(async () => !(await Promise.all((await since()).map(isRunning))).includes(true), "all have ended");
});

test("a lost connection", async (t) => {
  await using sshd = await startSshd();
  await using ssh = await sshRemote(sshd.config);

  await t.step("ends the streams, and the next call reconnects without running anything again", async () => {
    const channel = await ssh.exec("echo once >> ~/ran; echo started; while echo >&2; do sleep 0.05; done");
    const stdout = channel.stdout.getReader();
    await stdout.read();
    const unread = assert.rejects(channel.stdin.getWriter().write(new Uint8Array(8e6)), { name: "BrokenPipe" });

    sshd.relay.cut();
    assert.equal((await stdout.read()).done, true);
    await Promise.all([text(channel.stderr), unread, channel.close()]);

    assert.deepEqual(await Promise.all([ssh.run("cat ~/ran"), ssh.run("cat ~/ran")]), [["once\n", ""], ["once\n", ""]]);
    assert.equal(sshd.relay.connections(), 2);
  });

  await t.step("that died while idle costs no call", async () => {
    sshd.relay.forget();
    assert.deepEqual(await ssh.run("echo again >> ~/ran; cat ~/ran"), ["once\nagain\n", ""]);
    assert.equal(sshd.relay.connections(), 3);
  });

  await t.step("that goes silent is noticed by the keep-alive", async () => {
    await using watchful = await sshRemote({ ...sshd.config, keep_alive: 0.4 });
    const channel = await watchful.exec("cat");

    sshd.relay.silence();
    assert.equal(await text(channel.stdout), "");
    await channel.close();
    sshd.relay.cut();
  });
});

test("SFTP carries whole files and parts, and declines what it cannot do", async () => {
  await using sshd = await startSshd();
  await using ssh = await sshRemote(sshd.config);
  const path = join(sshd.home, "a 'file' $(*)\n");
  const bytes = randomBytes(5_000_001);
  const download = (from, start, length) => ssh.remote.download(from, { start, length }, ssh.signal);

  assert.equal(await ssh.remote.upload(path, bytes, ssh.signal), true);
  assert(bytes.equals(await Deno.readFile(path)));
  assert(bytes.equals(await download(path, 0, Infinity)));
  assert(bytes.subarray(7, 300_007).equals(await download(path, 7, 300_000)));
  assert.equal((await download(path, 6e6, 10)).length, 0);

  await ssh.run("mkfifo ~/pipe");
  for (const name of ["pipe", "absent", "."]) assert.equal(await download(join(sshd.home, name), 0, 1), undefined);
  assert.equal(await ssh.remote.upload(join(sshd.home, "absent/file"), bytes, ssh.signal), false);
});

test("a server without SFTP loses no channel to the attempt", async () => {
  await using sshd = await startSshd({ hasSftp: false, settings: ["MaxSessions 2"] });
  await using ssh = await sshRemote(sshd.config);

  const standing = await ssh.exec("cat");
  assert.equal(await ssh.remote.upload(join(sshd.home, "file"), new Uint8Array(1), ssh.signal), false);
  assert.deepEqual(await ssh.run("echo free"), ["free\n", ""]);
  await standing.close();
});

const AWKWARD = "it's \\' \\\\ \\x41 \\c %s !! $HOME `id` \"é\" {a,b}\t~\n\n# end\n";
const BANNER = "echo Welcome; echo Beware >&2";

async function runsScriptsUnchanged(options) {
  await using sshd = await startSshd(options);
  await using ssh = await sshRemote(sshd.config);

  const script = `cat <<'EOF'\n${AWKWARD}EOF\necho "$# \${BASH_VERSION:+bash}" >&2; exec bash -c 'echo nested'`;

  assert.deepEqual(await ssh.run(script), [`${AWKWARD}nested\n`, "0 bash\n"]);

  const bytes = randomBytes(3_000_000);
  const channel = await ssh.exec("cat");
  const [echoed] = await Promise.all([
    new Response(channel.stdout).bytes(),
    ReadableStream.from([bytes]).pipeTo(channel.stdin),
  ]);
  assert.equal(Buffer.compare(echoed, bytes), 0);
  await channel.close();
}

test("a banner of the login shell is left out", () => runsScriptsUnchanged({ homeFiles: { ".bashrc": BANNER } }));

test("a plain bash runs the script itself", async () => {
  await using sshd = await startSshd({ homeFiles: { ".bashrc": "UNEXPORTED=seen" } });
  await using ssh = await sshRemote(sshd.config);

  assert.deepEqual(await ssh.run("echo $UNEXPORTED"), ["seen\n", ""]);
});

test("functions and options of .bashrc do not reach a script", async () => {
  await runsScriptsUnchanged({ homeFiles: { ".bashrc": `${BANNER}; cat() { echo meow; }; set -x` } });
});

for (const name of ["dash", "zsh", "fish", "tcsh"]) {
  const shell = findProgram(name);

  Deno.test(`ssh: ${name} as the login shell`, { ignore: !HAS_SSHD || !shell }, async () => {
    await runsScriptsUnchanged({ settings: [`ForceCommand ${BANNER}; exec ${shell} -c "$SSH_ORIGINAL_COMMAND"`] });
  });
}

test("an account that cannot run bash is an error that quotes the server", async () => {
  await using sshd = await startSshd({ settings: ["ForceCommand echo This account is not available."] });
  await using ssh = await sshRemote(sshd.config);

  await assert.rejects(ssh.run("true"), { code: "unavailable", message: /Cannot start bash .*is not available/ });
});

test("a control shell that cannot set up its descriptors is an error, and not an endless wait", async () => {
  await using sshd = await startSshd();
  await using ssh = await sshRemote(sshd.config);
  const limited = { exec: (script) => ssh.exec(`ulimit -n 5; ${script}`) };

  await assert.rejects(ControlShell.open(limited, ssh.signal), {
    code: "unavailable",
    message: /could not start bash.*(Too many open files|Bad file descriptor|Invalid argument)/s,
  });
});
