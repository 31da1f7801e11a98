import assert from "node:assert/strict";
import { approver, exists } from "../../../support/approver.ts";
import { processRuntime, recordOf } from "./setup.ts";

Deno.test("process answers Hermes' actions by session_id, with Hermes' fields", async () => {
  await using t = await processRuntime();
  const cmd = "seq 5; cat /dev/stdin";
  const { session_id, pid, name } = await t.start(undefined, cmd);
  const act = (action, more) => t.call("process", { action, session_id, ...more });
  assert.match(session_id, /^proc_[0-9a-f]{12}$/);
  await t.shows(session_id, /5\n/);

  const { started_at, uptime_seconds, ...polled } = await act("poll");
  const running = { session_id, name, status: "running" };
  assert.deepEqual(polled, { ...running, command: cmd, cwd: t.workspace, pid, output_preview: "1\n2\n3\n4\n5\n" });
  assert.ok(Date.parse(started_at) <= Date.now() && uptime_seconds >= 0);

  assert.deepEqual(await act("log", { offset: 1, limit: 2 }), {
    ...running,
    output: "2\n3\n",
    total_lines: 5,
    showing: "2 lines",
    truncated: false,
  });
  assert.equal((await act("logs", { tail: 0 })).output, "");
  assert.equal((await act("wait", { timeout: 0.1 })).status, "timeout");
  assert.deepEqual(await act("write", { data: "a\0b" }), { status: "ok", bytes_written: 3 });
  assert.deepEqual(await act("close"), { status: "ok" });
  assert.equal((await act("wait")).output, "1\n2\n3\n4\n5\na\ufffdb");
  assert.deepEqual(await act("kill"), { session_id, name, status: "already_exited", exit_code: 0 });
  await assert.rejects(act("submit"), /has exited/);
});

Deno.test("process says what is wrong with a call", async () => {
  await using t = await processRuntime();

  await assert.rejects(t.act("logs", "nobody"), { code: "not_found" });
  assert.equal((await t.call("process", { action: "poll", session_id: "proc_0123456789ab" })).status, "not_found");
  await assert.rejects(t.act("write", "nobody", { data: "x" }), { code: "not_found" });
  await assert.rejects(t.act("stop"), { code: "invalid_arguments" });
  await assert.rejects(t.act("start", "empty"), { code: "invalid_arguments" });
  await assert.rejects(t.start("lost", "true", { workdir: "missing" }), /Cannot enter the folder .*missing/);
  assert.deepEqual(await t.act("list"), { processes: [] });
});

Deno.test("process keeps an odd name as text, and lets one of two starts of it win", async () => {
  await using t = await processRuntime();
  const name = "../it's $(touch hit)\n雪";

  const starts = await Promise.allSettled([1, 2, 3].map(() => t.start(name, "sleep 600")));

  assert.deepEqual(starts.map(({ status }) => status).sort(), ["fulfilled", "rejected", "rejected"]);
  assert.deepEqual((await t.act("list")).processes.map((process) => process.name), [name]);
  assert.equal(await exists(`${t.workspace}/hit`), false);
});

Deno.test("process bounds the log on disk", async () => {
  await using t = await processRuntime();
  const started = await t.start("flood", "yes | head -c 20000000; echo last");
  await t.act("wait", "flood");

  const record = recordOf(started);
  const bytes = [...Deno.readDirSync(record)].reduce(
    (sum, { name }) => sum + Deno.statSync(`${record}/${name}`).size,
    0,
  );
  const { output, total_lines } = await t.act("logs", "flood", { tail: 2 });

  assert.ok(bytes < 1_500_000, `${bytes} bytes`);
  assert.deepEqual({ output, total_lines }, { output: "y\nlast\n", total_lines: 99_998 });
});

Deno.test("process gives a terminal on request, and terminal's background gives a process its input", async () => {
  await using t = await processRuntime();

  await t.start("tty", "[ -t 0 ] && read -p 'Who? ' who; echo hi $who; exit 4", { pty: true });
  await t.shows("tty", /Who\? $/);
  await t.act("submit", "tty", { data: "me" });
  const { output, exit_code } = await t.act("wait", "tty");
  assert.deepEqual({ output, exit_code }, { output: "Who? me\nhi me\n", exit_code: 4 });

  const { session_id } = await t.call("terminal", { cmd: "wc -c", stdin: "x".repeat(300_000), background: true });
  assert.equal((await t.act("wait", session_id)).output.trim(), "300000");
});

Deno.test("process keeps its command and variables out of process lists", async () => {
  await using t = await processRuntime();
  const word = crypto.randomUUID();

  await t.call("terminal", { cmd: `export WORD=${word}` });
  await t.start("quiet", `: ${word}; echo $WORD; read`);
  await t.shows("quiet", new RegExp(word));

  const { stdout } = await t.call("terminal", {
    cmd: "ps -Aww -o args= | grep -e ^talaria-holder -e $(echo $WORD | sed 's/./[&]/')",
  });
  assert.match(stdout, /^talaria-holder/m);
  assert.equal(stdout.includes(word), false);
});

Deno.test("the policy judges a start, and input however it is split", async () => {
  const { approve, asked } = approver("deny");
  await using t = await processRuntime({ approve, files: { "scratch/kept": "" } });

  await assert.rejects(t.start("remover", "rm -r scratch"), { code: "denied" });
  assert.equal(asked.length, 1);

  await t.start("shell", "bash");
  await t.act("submit", "shell", { data: "echo fine" });
  await assert.rejects(t.act("submit", "shell", { data: "rm -r scratch" }), { code: "denied" });
  await t.act("write", "shell", { data: "r" });
  await assert.rejects(t.act("submit", "shell", { data: "m -r scratch" }), { code: "denied" });

  await t.shows("shell", /^fine\n$/);
  assert.equal(await exists(`${t.workspace}/scratch/kept`), true);
});

Deno.test("a preview does not start inside a secret", async () => {
  await using t = await processRuntime({ homeFiles: { ".env": "SOME_TOKEN=abcdefghijklmnop\n" } });
  await t.start("leak", "printf 'abcdefghijklmnop%0190d' 0");
  await t.act("wait", "leak");

  assert.equal((await t.act("list")).processes[0].output_preview, "0".repeat(190));
});

Deno.test("the input of a process on a terminal ends, even in the middle of a line", async () => {
  await using t = await processRuntime();

  await t.start("written", "wc -c", { pty: true });
  await t.act("write", "written", { data: "abc" });
  await t.act("close", "written");
  await t.call("terminal", { cmd: "wc -c", pty: true, background: true, stdin: "abc" });

  for (const { name } of (await t.act("list")).processes) {
    const { status, output } = await t.act("wait", name, { timeout: 20 });
    assert.deepEqual([status, /3\n$/.test(output)], ["exited", true]);
  }
});
