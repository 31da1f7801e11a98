import assert from "node:assert/strict";
import { existsSync, globSync } from "node:fs";
import { CAN_RUN_APPTAINER, testApptainer, testRegistry } from "../../support/apptainer.ts";
import { testCli } from "../../support/cli.ts";
import { eventually } from "../../support/processes.ts";
import { scratchFolder, testRuntime } from "../../support/runtime.ts";
import { machineContract } from "./machine_contract.ts";
import { ptyContract } from "./pty_contract.ts";

const ignore = !CAN_RUN_APPTAINER;
let real;

Deno.test.beforeAll(async () => real = ignore ? undefined : await testApptainer());
Deno.test.afterAll(() => real?.[Symbol.asyncDispose]());

const test = (name, fn) => Deno.test({ name, ignore }, fn);
const names = (folder) => Array.from(Deno.readDirSync(folder), ({ name }) => name).sort();
const noneIsLeft = () => eventually(async () => (await real.instances()).length === 0, "the instance has stopped");

async function runtimeWith(singularity, { cwd, env = "", ...options } = {}) {
  const t = await testRuntime({
    homeFiles: { ".env": real.env + env },
    config: { terminal: { backend: "singularity", cwd, singularity: { image: real.image, ...singularity } } },
    approve: () => "once",
    ...options,
  });
  return { ...t, out: async (cmd) => (await t.call("terminal", { cmd })).stdout };
}

async function cliWorkingIn(folder) {
  const terminal = { backend: "singularity", singularity: { image: real.image, binds: [`${folder}:/work`] } };
  const cli = await testCli({ config: `terminal: ${JSON.stringify(terminal)}\n` });

  await Deno.writeTextFile(`${cli.home}/.env`, real.env);
  return cli;
}

machineContract("singularity", () => ({
  terminal: { backend: "singularity", singularity: { image: real.image } },
  env: real.env,
  lose: real.killInstances,
  [Symbol.asyncDispose]: noneIsLeft,
}), { ignore });

test("singularity takes the specification's YAML, and works in the bound folder", async () => {
  await using scratch = await scratchFolder({ "ada/notes": "old\n" });
  await Deno.copyFile(real.image, `${scratch.path}/ada/hermes.sif`);

  await using cli = await testCli({
    config: `terminal:
  backend: singularity
  singularity:
    image: ${scratch.path}/$WHO/hermes.sif
    binds:
      - ${scratch.path}/$WHO:/work
`,
  });
  await Deno.writeTextFile(`${cli.home}/.env`, `${real.env}WHO=ada\n`);

  const { stdout, stderr } = await cli.run(["call", "terminal", '{"cmd": "pwd; cat notes; echo new > notes"}']);
  assert.deepEqual([stderr, JSON.parse(stdout).stdout], ["", "/work\nold\n"]);
  assert.equal(await Deno.readTextFile(`${scratch.path}/ada/notes`), "new\n");
  assert.deepEqual(await real.instances(), []);
});

test("singularity shows a container nothing of the host but its binds", async () => {
  await using data = await scratchFolder({ "shown/a": "bound", "other/a": "not bound" });
  const env = `APPTAINER_BIND=${data.path}/other:/other\nAPPTAINERENV_LEAK=1\nAPPTAINER_DOCKER_PASSWORD=LEAK\n`;
  await using t = await runtimeWith({ binds: [`${data.path}/shown:/data:ro`] }, { env, cwd: "/tmp/my project" });

  const check = (test, paths) => t.out(`for path in ${paths}; do ${test} && echo "$path"; done`);
  assert.equal(await t.out("pwd; ls -A ~; cat /data/a"), "/tmp/my project\nbound");
  assert.equal(
    await check('[ -e "$path" ]', `/data /other ${t.home} ${t.workspace} ${import.meta.dirname}`),
    "/data\n",
  );
  assert.equal(await check('touch "$path/x"', "/ /bin /data . /tmp ~"), ".\n/tmp\n/home/talaria\n");
  assert.equal(
    await t.out("cat /proc/[0-9]*/environ | grep -c LEAK; grep CapEff /proc/self/status"),
    `0\nCapEff:\t${"0".repeat(16)}\n`,
  );
});

test("singularity gives a command a terminal, if the container has a program for that", async () => {
  const binds = ["/usr", "/lib", "/lib64"].filter(existsSync).map((folder) => `${folder}:${folder}:ro`);
  await using t = await runtimeWith({ binds });

  assert.equal(await t.out("command -v script"), "/usr/bin/script\n");
  await ptyContract(t);
});

test("singularity gives hosts that start at once one instance, and keeps the files when the last has gone", async () => {
  await using home = await scratchFolder({ ".env": real.env });
  await using workspace = await scratchFolder();
  const open = () => runtimeWith({}, { home: home.path, workspace: workspace.path });

  await using last = await open();
  {
    await using first = await open();
    await Promise.all([first.out("touch kept ~/kept"), last.out("touch /tmp/shared")]);

    assert.equal(await first.out("ls /tmp/shared"), "/tmp/shared\n");
    assert.equal((await real.instances()).length, 1);
  }
  assert.equal(await last.out("ls /tmp/shared"), "/tmp/shared\n");

  await last[Symbol.asyncDispose]();
  assert.deepEqual(await real.instances(), []);

  await using next = await open();
  assert.equal(await next.out("pwd; ls kept ~/kept /tmp/shared"), "/workspace\n/home/talaria/kept\nkept\n");
});

test("singularity stops the instance of a host that was killed", async () => {
  await using bound = await scratchFolder();
  await using cli = await cliWorkingIn(bound.path);

  const host = cli.start(["call", "terminal", '{"cmd": "touch begun; sleep 300"}']);
  await eventually(() => existsSync(`${bound.path}/begun`), "the command has begun");
  assert.equal((await real.instances()).length, 1);

  host.kill("SIGKILL");
  await noneIsLeft();
});

test("singularity leaves an instance up while a background process holds it, and then keeps its log", async () => {
  await using bound = await scratchFolder();
  await using cli = await cliWorkingIn(bound.path);
  const process = async (args) => JSON.parse((await cli.run(["call", "process", JSON.stringify(args)])).stdout);

  await process({ action: "start", name: "job", cmd: "until [ -e done ]; do sleep 0.1; done; echo bye" });
  assert.equal((await real.instances()).length, 1);

  await Deno.writeTextFile(`${bound.path}/done`, "");
  await noneIsLeft();

  const { status, output } = await process({ action: "logs", name: "job" });
  assert.deepEqual([status, output], ["exited", "bye\n"]);
});

test("singularity gives each row of a batch its own image and files, pulls once, and leaves only the image", async () => {
  await using registry = await testRegistry(real.rootfs);
  await using bound = await scratchFolder({ "theirs": "" });
  await using t = await runtimeWith({ binds: [`${bound.path}:/work`] }, { env: "APPTAINER_NO_HTTPS=1\n" });

  const cmd = "echo $FROM_IMAGE $PWD * $(cat in/*) /work/*; touch /work/mine";
  const row = (id, image, expected) => ({
    id,
    image,
    prompt: id,
    files: { [`in/${id}`]: `text ${id}` },
    language: "javascript",
    code: `const { stdout } = await tools.terminal({ cmd: ${JSON.stringify(cmd)} });
      if (stdout !== ${JSON.stringify(`${expected} in text ${id} /work/theirs\n`)}) throw new Error(stdout);`,
  });
  const rows = [
    row("a", registry.image, "registry /workspace"),
    row("b", `docker://${registry.image}`, "registry /workspace"),
    row("c", undefined, "/workspace"),
    row("d", `${registry.image}0`),
  ];

  const lines = await Array.fromAsync(t.runtime.trajectories({ rows }));
  const [a, b, c, d] = lines.sort((one, other) => one.id.localeCompare(other.id));
  assert.deepEqual([a, b, c].map(({ completed, error }) => error || completed), [true, true, true]);
  assert.match(d.error, /Could not pull docker:.*test:10\. Check its name/);

  assert.equal(t.notices.filter(({ message }) => message.startsWith(`Pulling docker://${registry.image}.`)).length, 1);
  assert.deepEqual([await real.instances(), names(`${t.home}/singularity`), names(bound.path)], [[], ["images"], [
    "theirs",
  ]]);
  assert.deepEqual(globSync(`${real.path}/own/instances/logs/*/*/talaria-row-*`), []);
});

test("singularity says why it is unavailable", async () => {
  await using files = await scratchFolder({ "broken.sif": "not an image" });
  await real.apptainer("build", "--sandbox", `${files.path}/no-bash`, real.rootfs);
  await Deno.remove(`${files.path}/no-bash/bin/bash`);

  for (
    const [settings, message] of [
      [{ program: "no-such-apptainer" }, /cannot find no-such-apptainer\. Install Apptainer/],
      [{ image: `${files.path}/none.sif` }, /none\.sif does not exist/],
      [{ image: real.rootfs }, /is not an image\. Make one from it: apptainer build --sandbox/],
      [{ image: `${files.path}/broken.sif` }, /did not start.*image format not recognized/],
      [{ image: `${files.path}/no-bash` }, /Its image needs bash.*not found/],
      [{ binds: [`${files.path}/none:/work`] }, /none does not exist\. Create it/],
    ]
  ) {
    await using t = await runtimeWith(settings);
    await assert.rejects(t.out("true"), { code: "unavailable", message });
  }
  assert.deepEqual(await real.instances(), []);
});
