import assert from "node:assert/strict";
import { result, terminalSession } from "./terminal_session.ts";

const AS_PLAIN_BASH = [
  "",
  "printf ' é\\n\\n'; printf 'no newline' >&2; exit 3",
  "printf 'a\\036b\\036' >&2",
  "true\n\nno_such_command",
  "echo $0 $# $? $LINENO",
  "echo last \\\n",
  "echo hi # a comment",
  "cat <<END\nnever closed",
  "kill -TERM $$",
  "kill -KILL $$",
  "exec echo replaced",
  "exec 2>&1; echo merged >&2",
  "set -e; false; echo unreachable",
  "set -euo pipefail; false && true",
  "trap 'echo bye $?' EXIT; exit 3",
  "set -e; trap 'echo bye $?; exit 9' EXIT; false",
  "trap 'echo one' EXIT; trap - EXIT; trap 'echo two' INT; trap",
  "trap 'echo bye' 0; trap -p EXIT; (trap 'echo inner' EXIT); echo \"$(trap -p)\"",
  "trap 'echo failed' ERR; false; trap - ERR; false",
  "trap 'echo failed' ERR; false",
  "f() { trap 'echo left' RETURN; echo inside; }; f",
  "trap 'echo \"> $BASH_COMMAND\"' DEBUG; true",
  "printf() { echo shadowed; }; IFS=x; PATH=",
];

Deno.test("a command prints what it would print under plain bash", async () => {
  await using t = await terminalSession();
  const decoder = new TextDecoder();

  for (const cmd of AS_PLAIN_BASH) {
    const { stdout, stderr, code } = await new Deno.Command("bash", { args: ["-c", cmd, "bash"], env: { LC_ALL: "C" } })
      .output();
    assert.deepEqual([cmd, await t.sh(cmd)], [cmd, result(decoder.decode(stdout), decoder.decode(stderr), code)]);
  }
});

Deno.test("a here-document with no final newline holds only its own text", async () => {
  await using t = await terminalSession();

  assert.deepEqual(await t.sh("cat > h.txt <<'END'\nhi\nEND"), result(""));
  assert.equal(await Deno.readTextFile(`${t.workspace}/h.txt`), "hi\n");
});

Deno.test("tracing shows the command alone", async () => {
  await using t = await terminalSession();

  assert.deepEqual(await t.sh("set -x; echo hi"), result("hi\n", "++ echo hi\n"));
  assert.deepEqual(await t.sh("set -x; exit 2"), result("", "++ exit 2\n", 2));
  assert.deepEqual(await t.sh("set -x; trap '' INT"), result("", "++ trap '' INT\n"));
  assert.deepEqual(await t.sh("set -v\necho hi"), result("hi\n", "echo hi\n"));
});

Deno.test("stdin is the given text, or else empty and no pipe", async () => {
  await using t = await terminalSession();
  const text = "é\0\r\n".repeat(50_000);

  assert.equal(await t.out("cat # é😀", { stdin: text }), text);
  assert.deepEqual(await t.sh("true", { stdin: text }), result(""));
  assert.deepEqual(await t.sh("cat; test -p /dev/stdin"), result("", "", 1));
});

Deno.test("a command of 1 MB runs", async () => {
  await using t = await terminalSession();
  assert.equal(await t.out(`printf %s '${"é".repeat(500_000)}'`), "é".repeat(500_000));
});

Deno.test("long output keeps its two ends, and the state still carries", async () => {
  await using t = await terminalSession({ config: { terminal: { max_output_bytes: 1000 } } });
  const { stderr, truncated } = await t.sh("cd a; seq 200000 >&2");

  assert.equal(truncated, true);
  assert.match(stderr, /^1\n2\n.*output truncated.*\n200000\n$/s);
  assert.ok(stderr.length <= 1000);
  assert.equal(await t.out("pwd"), `${t.workspace}/a\n`);
});

Deno.test("Hermes' arguments are accepted, and what cannot be done is refused", async () => {
  await using t = await terminalSession();
  const hermes = { command: "echo hi", background: false, notify_on_complete: true, watch_patterns: ["x"] };

  assert.deepEqual(await t.call("terminal", hermes), result("hi\n"));
  await assert.rejects(t.sh("echo \0"), { code: "invalid_arguments", message: /cmd: .*NUL/ });
  await assert.rejects(t.sh("true", { timeout: 0 }), { code: "invalid_arguments", message: /timeout/ });
});
