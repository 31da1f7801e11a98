import assert from "node:assert/strict";
import { join } from "node:path";
import { EXTRA_NAMES, EXTRAS } from "../../../runtime/extras/catalog.ts";
import { PROJECT } from "../../packaging/new_user.ts";
import { testCli } from "../../support/cli.ts";
import { descendantsOf, eventually, isRunning } from "../../support/processes.ts";
import { scratchFolder } from "../../support/runtime.ts";
import { mockProject } from "./mock_project.ts";

const FETCHING = "progress Fetching the packages for the SSH backend. This happens once.";
const notFound = () => new Response(null, { status: 404 });

Deno.test("an extra is fetched at its locked versions, and later processes do not contact the registry", async () => {
  await using project = await mockProject();
  assert.deepEqual(await project.run(), [FETCHING, "progress Fetched 2 packages in N s.", "locked"]);
  assert.ok(project.hasCached("ssh2/registry.json"));

  project.requests.length = 0;
  assert.deepEqual(await project.run(), ["locked"]);
  assert.deepEqual(project.requests, []);
});

Deno.test("a failed fetch names the feature, the cause and the remedy, and the same process can try again", async () => {
  await using project = await mockProject();
  project.answerForDependency = notFound;
  const lines = await project.run({ attempts: 2 });

  assert.match(
    lines[1],
    /^unavailable The packages for the SSH backend could not be fetched: .*asn1@1\.0\.0.*Could not find/,
  );
  assert.match(lines[1], /then try again\. To work offline, run `talaria install-extras ssh` beforehand\.$/);
  assert.equal(lines.at(-1), "locked");
});

Deno.test("a package with the wrong checksum is refused, and the next process completes the extra", async () => {
  await using project = await mockProject();
  project.answerForDependency = () => new Response("not the package");

  assert.match((await project.run()).at(-1), /^unavailable .*checksum/);

  const lines = await project.run();
  assert.deepEqual([lines[0], lines.at(-1)], [FETCHING, "locked"]);
});

Deno.test("processes that fetch an extra at once all succeed", async () => {
  await using project = await mockProject();
  const runs = await Promise.all([project.run(), project.run(), project.run()]);

  assert.deepEqual(runs.map((lines) => lines.at(-1)), ["locked", "locked", "locked"]);
});

Deno.test("a download from a registry that has stopped answering does not outlive a killed host", async () => {
  await using project = await mockProject();
  const [asked, answer] = [Promise.withResolvers(), Promise.withResolvers()];
  project.answerForDependency = () => (asked.resolve(), answer.promise);
  const running = project.run().catch(() => {});

  try {
    await asked.promise;
    const download = (await descendantsOf(Deno.pid)).find(({ command }) => command.includes(" install --frozen "));
    Deno.kill(download.parent, "SIGKILL");
    await eventually(async () => !await isRunning(download.pid), "the download has ended");
  } finally {
    answer.resolve(notFound());
    await running;
  }
});

Deno.test("a download that nobody waits for does not keep the process alive", async () => {
  await using project = await mockProject();
  const answer = Promise.withResolvers();
  project.answerForDependency = () => answer.promise;

  try {
    assert.match((await project.run({ isImpatient: true })).at(-1), /timeout|timed out/i);
  } finally {
    answer.resolve(notFound());
  }
});

Deno.test("a first start with no registry says so, without a stack trace", async () => {
  await using home = await scratchFolder();
  const listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  listener.close();

  const registry = `http://127.0.0.1:${listener.addr.port}/`;
  const env = { HOME: home.path, NO_COLOR: "1", DENO_NO_UPDATE_CHECK: "1", NPM_CONFIG_REGISTRY: registry };
  const args = ["run", "-A", "--quiet", join(PROJECT, "cli", "main.ts"), "run", "-"];
  const { code, stderr } = await new Deno.Command(Deno.execPath(), { args, env, clearEnv: true }).output();

  assert.match(new TextDecoder().decode(stderr), /^error: .* could not be fetched: Connection refused.*try again\.\n$/);
  assert.equal(code, 1);
});

Deno.test("install-extras models fetches what batches and modelTools() need", async () => {
  await using cli = await testCli();
  const { stdout } = await cli.run(["install-extras", "models", "--json"]);

  assert.deepEqual(JSON.parse(stdout).map(({ name, fetched }) => [name, fetched]), [["models", true]]);
  assert.deepEqual(EXTRAS.models.packages, [...EXTRAS["ai-sdk"].packages, ...EXTRAS.parquet.packages]);
});

Deno.test("install-extras lists the extras, and refuses an unknown name", async () => {
  await using cli = await testCli();
  const listed = await cli.run(["install-extras", "--list", "--json"]);
  const refused = await cli.run(["install-extras", "ssh", "constructor"]);

  assert.deepEqual(JSON.parse(listed.stdout).map(({ name }) => name), EXTRA_NAMES);
  assert.deepEqual([refused.code, refused.stdout], [2, ""]);
  assert.match(refused.stderr, /No extra is named "constructor"\. The extras are: ai-sdk, /);
});
