import assert from "node:assert/strict";
import { eventually } from "../../support/processes.ts";

/** What the `process` tool must do on every backend. `t` is a test runtime that approves what it is asked. */
export async function processContract(t) {
  const act = (action, more) => t.call("process", { action, name: "contract", ...more });
  const sh = async (cmd) => (await t.call("terminal", { cmd })).stdout;
  const shows = (pattern) => eventually(async () => pattern.exec((await act("logs")).output), `it prints ${pattern}`);
  const living = (pids) => sh(`for pid in ${pids}; do grep -qs ') [^Z]' /proc/$pid/stat && echo $pid; done`);

  await sh("mkdir -p served && cd served && export GREETING=hello");
  const { session_id } = await act("start", {
    cmd: `printf '%s? ' "\${PWD##*/}"; read who; echo $GREETING $who >&2; cat; exit 3`,
  });
  await sh("cd .. && unset GREETING");

  await shows(/^served\? $/);
  await assert.rejects(act("start", { cmd: "true" }), /already running/);
  assert.deepEqual(await act("submit", { data: "雪" }), { status: "ok", bytes_written: 4 });
  await act("close");
  assert.deepEqual(await act("wait"), {
    session_id,
    name: "contract",
    status: "exited",
    exit_code: 3,
    output: "served? hello 雪\n",
  });

  await act("start", { cmd: "(setsid sleep 600 >/dev/null 2>&1 & echo $!); sleep 600 & echo $! $$; wait" });
  const pids = (await shows(/^\d+\n\d+ \d+\n$/))[0].trim().split(/\s/);
  assert.equal(await living(pids.join(" ")), `${pids.join("\n")}\n`);
  assert.deepEqual((await act("list")).processes.map(({ status }) => status), ["exited", "running"]);

  assert.equal((await act("stop")).status, "killed");
  assert.equal(await living(pids.join(" ")), "");

  await act("start", { cmd: "seq 300000" });
  await act("wait");
  const { output, truncated } = await act("logs", { tail: 2 });
  assert.deepEqual({ output, truncated }, { output: "299999\n300000\n", truncated: true });
  await sh("rmdir served");
}
