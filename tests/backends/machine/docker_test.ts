import assert from "node:assert/strict";
import { join } from "node:path";
import { testCli } from "../../support/cli.ts";
import { dockerEngine, HAS_DOCKER, IMAGE } from "../../support/docker.ts";
import { scratchFolder, testRuntime } from "../../support/runtime.ts";
import { machineContract } from "./machine_contract.ts";

const SPECIFIED_IMAGE = "ghcr.io/nousresearch/hermes-sandbox:latest";
const test = (name, fn) => Deno.test({ name, fn, ignore: !HAS_DOCKER });

let engine;

if (HAS_DOCKER) {
  Deno.test.beforeAll(async () => {
    engine = await dockerEngine();
    await engine.addImage(SPECIFIED_IMAGE, engine.tar);
  });
  Deno.test.afterEach(() => engine.removeContainers());
  Deno.test.afterAll(() => engine?.[Symbol.asyncDispose]());
}

machineContract("docker", () => ({
  terminal: engine.terminal({ read_only: true, cap_drop: ["ALL"], user: "1000:1000" }),
  lose: () => engine.removeContainers(),
  [Symbol.dispose]() {},
}), { ignore: !HAS_DOCKER });

const SPECIFIED = {
  "6.4.1": `
terminal:
  backend: docker
  docker:
    image: ghcr.io/nousresearch/hermes-sandbox:latest
    read_only: true
    network_mode: bridge
    cap_drop:
      - ALL
    user: "1000:1000"
    working_dir: /workspace
    binds:
      - "\${HOME}/code:/workspace:rw"
      - "\${HOME}/.hermes:/hermes:ro"
    env_passthrough:
      - GITHUB_TOKEN
      - OPENROUTER_API_KEY
`,
  "6.15": `
terminal:
  backend: docker
  docker:
    image: ghcr.io/nousresearch/hermes-sandbox:latest
    read_only: true
    cap_drop: [ALL]
    user: "1000:1000"
    working_dir: /workspace
    binds:
      - "\${HOME}/code:/workspace:rw"
    env_passthrough:
      - OPENROUTER_API_KEY
      - GITHUB_TOKEN
approval:
  require_confirmation: ["^sudo ", "^rm -rf "]
`,
};

for (const [section, yaml] of Object.entries(SPECIFIED)) {
  test(`the YAML of the specification's ${section} runs a confined command on the bound folder`, async () => {
    await using user = await scratchFolder({ "code/main.py": "", ".hermes/note": "" });
    await Deno.chown(join(user.path, "code"), 1000, 1000);
    await using t = await testRuntime({
      homeFiles: { "config.yaml": yaml.replaceAll("${HOME}", user.path), ".env": "GITHUB_TOKEN=from-the-env-file\n" },
      config: { terminal: { docker: { host: engine.host } } },
      approve: () => "once",
    });

    const same = '[ "$GITHUB_TOKEN" = "$(</run/secrets/GITHUB_TOKEN)" ] && echo ${#GITHUB_TOKEN}';
    const { stdout, stderr } = await t.call("terminal", { cmd: `id -u; pwd; ls; ${same}; touch /hermes/a /a` });
    await t.call("write_file", { path: "new.txt", content: "new" });

    assert.equal(stdout, "1000\n/workspace\nmain.py\n17\n");
    assert.equal(stderr.match(/Read-only file system/g).length, section === "6.4.1" ? 2 : 1);
    assert.equal(await Deno.readTextFile(join(user.path, "code/new.txt")), "new");
  });
}

test("Hermes' flat keys configure the container, and without persistence only files and state carry over", async () => {
  await using data = await scratchFolder({ table: "rows\n" });
  const terminal = {
    backend: "docker",
    docker: { host: engine.host },
    cwd: "/srv/app",
    docker_image: IMAGE,
    docker_volumes: [`${data.path}:/data:ro`],
    docker_forward_env: ["FORWARDED"],
    docker_env: { LEVEL: 3 },
    docker_mount_cwd_to_workspace: true,
    docker_run_as_host_user: true,
    container_cpu: 0.5,
    container_memory: 128,
    container_persistent: false,
  };
  await using t = await testRuntime({
    files: { "in/mine": "" },
    homeFiles: { ".env": "FORWARDED=on\n" },
    config: { terminal },
  });
  const out = async (cmd) => (await t.call("terminal", { cmd })).stdout;

  assert.equal(await out("cat /data/table; echo $FORWARDED $LEVEL; cd in; export A=b; touch /new"), "rows\non 3\n");
  assert.equal(await out("echo $PWD $A; ls . /new"), "/srv/app/in b\n.:\nmine\n");

  const [{ Id }] = await engine.containers();
  const { HostConfig, Config } = await engine.docker.getContainer(Id).inspect();
  assert.deepEqual(
    [HostConfig.NanoCpus, HostConfig.Memory, HostConfig.CapAdd, Config.User],
    [5e8, 128 * 2 ** 20, ["DAC_OVERRIDE", "CHOWN", "FOWNER"], `${Deno.uid()}:${Deno.gid()}`],
  );
});

test("files and processes last from one talaria call to the next, and then the container goes", async () => {
  await using t = await testCli({ config: `terminal: ${JSON.stringify(engine.terminal())}\n` });
  const call = async (tool, args) => JSON.parse((await t.run(["call", tool, JSON.stringify(args)])).stdout);

  await call("write_file", { path: "kept", content: "still here" });
  assert.deepEqual([await engine.containers(), [...Deno.readDirSync(t.workspace)]], [[], []]);

  await call("process", { action: "start", name: "api", cmd: "cat kept; sleep 600" });
  assert.equal((await call("process", { action: "logs", name: "api" })).output, "still here");

  await call("process", { action: "stop", name: "api" });
  await engine.gone();
});

test("each row of a batch has its own image and files, and leaves nothing", async () => {
  await engine.addImage("other:1", engine.tar, ["ENV FLAVOUR=other"]);
  const row = (id, image) => ({
    id,
    image,
    prompt: "Look around",
    files: { [`${id}/given`]: id },
    language: "javascript",
    code: 'await tools.terminal({ cmd: "echo $(ls) $(cat */given) ${FLAVOUR-usual} >/tmp/seen; mv /tmp/seen ." })',
    check: `open("seen").read() == "${id} ${id} ${image ? "other" : "usual"}\\n"`,
  });
  const rows = [row("a", "other:1"), row("b")].map((row) => JSON.stringify(row)).join("\n");
  await using t = await testCli({
    files: { "rows.jsonl": rows },
    config: `terminal: ${JSON.stringify(engine.terminal())}\n`,
  });
  const before = (await engine.volumes()).length;

  const { stdout, stderr } = await t.run(["batch", "rows.jsonl", "--out", "out"]);

  assert.match(stdout, /^Rows +2\nCompleted +2\nMean reward +1\n/, stderr);
  assert.doesNotMatch(await Deno.readTextFile(join(t.workspace, "out/trajectories.jsonl")), /"reward": ?(0|null)/);
  assert.deepEqual([await engine.containers(), (await engine.volumes()).length], [[], before]);
});

test("an engine out of reach is an error, and nothing runs here instead", async () => {
  await using empty = await scratchFolder();
  await using t = await testRuntime({ config: { terminal: engine.terminal({ host: `unix://${empty.path}/d.sock` }) } });

  const failure = { code: "unavailable", message: /Cannot reach the Docker engine/ };
  await assert.rejects(t.call("terminal", { cmd: `touch ${empty.path}/ran` }), failure);
  assert.deepEqual([...Deno.readDirSync(empty.path)], []);
});

test("Talaria's home stays private where a bind shows it", async () => {
  await using folder = await scratchFolder({
    "ours/.env": "KEY=private-value",
    "work.txt": "private-value is not here",
  });
  const terminal = engine.terminal({ binds: [`${folder.path}:/workspace`] });
  await using t = await testRuntime({ home: join(folder.path, "ours"), config: { terminal } });

  await assert.rejects(t.call("read_file", { path: "ours/.env" }), { code: "denied" });
  await assert.rejects(t.call("write_file", { path: "ours/plugins/x", content: "" }), { code: "denied" });
  await assert.rejects(t.call("terminal", { cmd: "echo >> ours/config.yaml" }), { code: "denied" });
  const found = await t.call("search_files", { pattern: "private", file_glob: "*", output_mode: "files_only" });
  assert.deepEqual(found.files, ["work.txt"]);
});
