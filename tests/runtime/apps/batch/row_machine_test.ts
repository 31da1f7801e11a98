import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { jsonLines, readLines } from "../../../support/agent.ts";
import { TALARIA, testCli } from "../../../support/cli.ts";
import { eventually, isRunning } from "../../../support/processes.ts";
import { OTHER_DISK, scratchFolder, testRuntime } from "../../../support/runtime.ts";

const CAN_MOUNT = spawnSync("unshare", ["--mount", "true"]).status === 0;

const command = (cmd) => `tools.terminal(cmd=${JSON.stringify(cmd)})["stdout"]`;

Deno.test("a row cannot read other processes, the check's file or other rows", { ignore: !CAN_MOUNT }, async () => {
  // Whatever is on PATH is otherwise open to rows.
  await using bin = await scratchFolder({ "check.py": "1 # gold", "open.txt": "open", "tmp/keep": "" }, OTHER_DISK);
  const look = `cat /proc/${Deno.pid}/cmdline ${bin.path}/*.{py,txt}; ls .. | wc -l; grep -c Name /proc/$$/status`;
  const row = { prompt: "Go", code: command(look) };
  const env = { PATH: `${Deno.env.get("PATH")}:${bin.path}`, TMPDIR: join(bin.path, "tmp") };
  await using cli = await testCli({ files: { "rows.jsonl": jsonLines([row, row]) } });

  await cli.run(["batch", "rows.jsonl", "--out", "out", "--check", join(bin.path, "check.py")], undefined, env);
  const lines = await readLines(join(cli.workspace, "out", "trajectories.jsonl"));
  assert.deepEqual(lines.map(({ answer, reward }) => [answer, reward]), Array(2).fill(["open3\n1\n", 1]));
});

Deno.test("a row that fills the disk scores 0, and the next is not affected", { ignore: !CAN_MOUNT }, async () => {
  const writing = (megabytes, then) => ({
    prompt: "Go",
    code: command(`head -c ${megabytes}M /dev/zero > big && ${then}`),
    check: "1",
  });
  await using disk = await scratchFolder();
  await using cli = await testCli({ files: { "rows.jsonl": jsonLines([writing(56, "sleep 60"), writing(9, ":")]) } });

  const onSmallDisk = ["--mount", "sh", "-c", 'mount -t tmpfs -o size=64m tmpfs "$TMPDIR" && exec "$@"', "sh"];
  await new Deno.Command("unshare", {
    args: [...onSmallDisk, ...TALARIA, "batch", "rows.jsonl", "--out", "out", "--concurrency", "1"],
    env: { TALARIA_HOME: cli.home, TMPDIR: disk.path },
    cwd: cli.workspace,
  }).output();

  const lines = await readLines(join(cli.workspace, "out", "trajectories.jsonl"));
  assert.deepEqual(lines.map(({ reward }) => reward), [0, 1]);
  assert.match(lines[0].check_error, /^The disk was nearly full, so the row's \d+ MiB of files were removed\.$/);
});

Deno.test("few idle episodes keep a process, but one with a daemon does", async () => {
  await using t = await testRuntime();
  await using episodes = new AsyncDisposableStack();
  const run = async (episode, cmd) => {
    const { messages } = await episode.step({ tool_calls: [{ name: "terminal", arguments: { cmd } }] });
    return JSON.parse(messages[0].content).stdout.trim();
  };
  const open = async (cmd) => {
    const episode = episodes.use(await t.runtime.episode({ row: { prompt: "Go" } }));
    return { episode, output: await run(episode, cmd) };
  };

  const daemon = await open("setsid sleep 60 >/dev/null 2>&1 </dev/null & echo $!");
  const plain = await open("mkdir a; cd a; export B=b; echo $PPID");
  await Promise.all(Array.from({ length: 32 }, () => open("true")));

  await eventually(async () => !await isRunning(plain.output), "the oldest spawner has ended");
  assert.equal(await run(plain.episode, "echo $(basename $PWD) $B"), "a b");
  assert.equal(await run(daemon.episode, `kill ${daemon.output} && echo ended`), "ended");
});
