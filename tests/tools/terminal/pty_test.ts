import assert from "node:assert/strict";
import { findProgram } from "../../support/programs.ts";
import { bareTerminal } from "./bare_terminal.ts";
import { heldPipe } from "./held_pipe.ts";
import { result, terminalSession } from "./terminal_session.ts";

const COMMON = ["sleep", "stty", "tty", "cat", "seq", "wc", "yes", "head"];

async function sessionWith(...programs) {
  const t = await bareTerminal({ programs: [...COMMON, ...programs] });
  return { ...t, pty: (cmd, args) => t.sh(cmd, { pty: true, ...args }) };
}

for (const program of ["script", "python3"]) {
  const test = (name, run) =>
    Deno.test(`pty by ${program}: ${name}`, { ignore: !findProgram(program) }, async () => {
      await using t = await sessionWith(program);
      await run(t);
    });

  test("the command has a controlling terminal, and the output is only its own", async (t) => {
    const cmd = "test -t 0 -a -t 1 -a -t 2 && echo out; echo err >&2; echo tty >/dev/tty; stty size; printf 'a\\rb\\r'";

    assert.deepEqual(await t.pty(cmd), result("out\nerr\ntty\n40 120\na\rb\r"));
    assert.match((await t.pty("tty")).stdout, /^\/dev\/\S+\n$/);
    assert.deepEqual(await t.pty("yes | head -n 1"), result("y\n"));
    assert.equal((await t.pty("seq 30000")).stdout, await t.out("seq 30000"));
  });

  test("the exit code is the command's", async (t) => {
    for (const [cmd, code] of [["exit 7", 7], ["exit 127", 127], ["kill -KILL $$", 137], ["kill -INT 0", 130]]) {
      assert.deepEqual(await t.pty(cmd), result("", "", code));
    }
  });

  test("lines are numbered as without it", async (t) => {
    assert.equal((await t.pty("echo $LINENO")).stdout, await t.out("echo $LINENO"));
  });

  test("stdin is typed, and after it every prompt meets the end of input", async (t) => {
    const prompts = 'read -r a </dev/tty; read -r b; echo "$a|$b"';

    assert.deepEqual(await t.pty(prompts, { stdin: "é $(x)\ntwo\n" }), result("é $(x)|two\n"));
    assert.deepEqual(await t.pty("cat", { stdin: "no newline" }), result("no newline"));
    assert.deepEqual(await t.pty("read a; read b </dev/tty; cat; echo over"), result("over\n"));
  });

  // Bash can lose a Ctrl-C that comes just as it starts a program, so the command starts none.
  test("Ctrl-C interrupts the command, and leaves the folder as it was", async (t) => {
    assert.deepEqual(await t.pty("while :; do :; done", { stdin: "\x03" }), result("", "", 130));
    assert.equal(await t.out("pwd"), `${t.workspace}\n`);
  });

  test("a long input goes through", async (t) => {
    const stdin = "0123456789 abcdefghi\n".repeat(15_000);
    assert.deepEqual(await t.pty("cat", { stdin }), result(stdin));
  });

  test("the folder and variables carry over, but not those of the terminal", async (t) => {
    await using plain = await sessionWith(program);
    const variables = 'echo "$PAGER|$TERM|$SHELL|$LC_CTYPE"';

    await t.pty("cd a; export ONE='é\n1'");
    assert.equal(await t.out('echo "$PWD $ONE"; export TWO=2'), `${t.workspace}/a é\n1\n`);
    assert.deepEqual(await t.pty('echo "$PWD $TWO"'), result(`${t.workspace}/a 2\n`));
    assert.equal(await t.out(variables), await plain.out(variables));
    await assert.rejects(t.pty("true", { workdir: "missing" }), { code: "not_found" });
  });

  test("a cancellation ends all that is on the terminal, even what ignores a hang-up", async (t) => {
    await using pipe = await heldPipe();
    const controller = new AbortController();
    const cmd = `trap '' HUP TERM; set -m; (${pipe.hold}; sleep 300) & sleep 300`;

    const call = t.sh(cmd, { pty: true }, { signal: controller.signal });
    await pipe.opened;
    controller.abort();

    await assert.rejects(call, { name: "AbortError" });
    assert.equal(await pipe.released, "");
  });

  test("a job does not hold up the call, and ends with it", async (t) => {
    await using pipe = await heldPipe();

    assert.deepEqual(await t.pty(`${pipe.hold}; trap '' HUP; sleep 300 & echo up`), result("up\n"));
    assert.equal(await pipe.released, "");
  });
}

Deno.test("a command on a pty times out", async () => {
  await using t = await terminalSession();
  await assert.rejects(t.sh("sleep 300", { pty: true, timeout: 0.5 }), { code: "timeout" });
});

Deno.test("a machine that cannot make a pty says what to install, and runs nothing", async () => {
  await using t = await sessionWith();

  await assert.rejects(t.pty("echo >ran"), { code: "unavailable", message: /"script".*python3/ });
  assert.equal(await t.out("echo *"), "a b\n");
});

Deno.test("request_pty is the default on ssh, for calls that give neither pty, stdin nor raw", async () => {
  const programs = [...COMMON, "script", "python3"];
  await using ssh = await bareTerminal({ programs, config: { backend: "ssh", ssh: { request_pty: true } } });
  await using local = await bareTerminal({ programs, config: { backend: "local", ssh: { request_pty: true } } });

  assert.deepEqual(await ssh.sh("read answer </dev/tty; test -t 1"), result(""));
  assert.equal((await local.sh("test -t 1")).exit_code, 1);

  for (const args of [{ pty: false }, { stdin: "" }, { raw: true }]) {
    assert.equal((await ssh.sh("test -t 1", args)).exit_code, 1);
  }
});
