import assert from "node:assert/strict";

/** `pty` on one backend. A machine with no program that makes a terminal must say so. */
export async function ptyContract({ call, out }) {
  const cmd = 'test -t 1 && read -r who </dev/tty; echo "hi $who" >&2; exit 4';
  const args = { cmd, pty: true, stdin: "雪\n" };

  if (await out("command -v script python3") === "") {
    return await assert.rejects(call("terminal", args), { code: "unavailable", message: /"script".*python3/ });
  }

  const { stdout, stderr, exit_code } = await call("terminal", args);
  assert.deepEqual([stdout, stderr, exit_code], ["hi 雪\n", "", 4]);
}
