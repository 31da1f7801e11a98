import assert from "node:assert/strict";
import { jsonLines, promptOf, testAgentCli } from "../support/agent.ts";
import { testCli } from "../support/cli.ts";
import { failure, modelServer } from "../support/model_server.ts";
import { eventually } from "../support/processes.ts";
import { freePort } from "../support/programs.ts";
import { REDIS, redisServer } from "../support/redis.ts";

const PROMPTS = Array.from({ length: 12 }, (_, n) => `Row ${n}`);
const SET_UP = { files: { "rows.jsonl": jsonLines(PROMPTS.map((prompt) => ({ prompt }))) } };
const STALL = { text: "Hm", cut: "stall" };

const batchOn = ({ url }, ...more) => ["batch", "rows.jsonl", "--out", "out", "--queue", url, ...more];
const workerOn = ({ url }, ...more) => ["worker", "--queue", url, "--concurrency", "2", ...more];
const promptsSaved = async (t) => (await t.saved()).filter(({ completed }) => completed).map(promptOf).sort();
const test = (name, fn) => Deno.test({ name, fn, ignore: !REDIS });

test("the rows of a killed worker go to another, and each is saved once", async () => {
  await using redis = await redisServer();
  let served = 0;
  const config = "queue: {lease_seconds: 3}\n";
  await using t = await testAgentCli(() => [4, 5].includes(served++) ? STALL : "Ok.", { ...SET_UP, config });

  const batch = t.start(batchOn(redis, "--model", "the-batch's"));
  const doomed = t.start(workerOn(redis));
  await eventually(() => served === 6, "the worker is stuck part-way");
  doomed.kill("SIGKILL");
  const heir = t.start(workerOn(redis, "--model", "the-worker's"));

  assert.equal((await batch.ended()).code, 0);
  assert.deepEqual(await promptsSaved(t), PROMPTS.toSorted());
  const paid = t.requests.map(({ prompt }) => prompt);
  assert.deepEqual(paid.toSorted(), [...PROMPTS, ...paid.slice(4, 6)].sort());
  assert.deepEqual([...new Set(t.requests.map(({ body }) => body.model))], ["the-batch's"]);

  heir.kill("SIGTERM");
  assert.equal((await heir.ended()).code, 0);
});

test("what workers finish while their batch is dead is collected on resume, and not paid for again", async () => {
  await using redis = await redisServer();
  const killed = Promise.withResolvers();
  let served = 0;
  await using t = await testAgentCli(() => served++ < 4 ? "Ok." : killed.promise, SET_UP);

  const batch = t.start(batchOn(redis));
  const worker = t.start(workerOn(redis));
  await eventually(async () => (await t.saved()).length === 4, "some rows are saved");
  batch.kill("SIGKILL");
  await batch.ended();
  killed.resolve("Ok.");
  await eventually(() => served === 12, "the worker has taken every row");
  worker.kill("SIGTERM");
  await worker.ended();

  assert.equal((await t.run(batchOn(redis, "--resume"))).code, 0);
  assert.deepEqual([await promptsSaved(t), served], [PROMPTS.toSorted(), 12]);
});

test("a worker with no model gives its rows back and says so; a server that lost its rows is given them again", async () => {
  await using redis = await redisServer();
  await using t = await testAgentCli(() => "Ok.", SET_UP);
  await using bare = await testCli();

  const batch = t.start(batchOn(redis));
  const { code, stderr } = await bare.run(workerOn(redis));
  assert.equal(code, 2);
  assert.match(stderr, /error: No model is chosen/);

  await redis.restart();
  t.start(workerOn(redis));
  const ended = await batch.ended();
  assert.deepEqual([ended.code, await promptsSaved(t), t.requests.length], [0, PROMPTS.toSorted(), 12]);
  assert.equal(ended.stderr.split("A worker gave its rows back and stopped: No model is chosen").length, 2);
});

test("a batch that names an unknown provider fails its own rows, and the worker goes on", async () => {
  await using redis = await redisServer();
  await using t = await testAgentCli(() => "Ok.", SET_UP);
  t.start(workerOn(redis));

  const slipped = await t.run(batchOn(redis, "--provider", "nope"));
  assert.equal(slipped.code, 1);
  assert.match(slipped.stderr, /The provider nope needs an endpoint/);

  assert.equal((await t.run(batchOn(redis, "--resume"))).code, 0);
});

test("a queue that cannot be used is one message, without its password", async () => {
  await using redis = await redisServer("--requirepass", "right-password");
  await using t = await testAgentCli([], SET_UP);
  const wrong = { url: redis.url.replace("//", "//:wrong-password@") };

  const [away, refused, other] = await Promise.all([
    t.run(batchOn({ url: `redis://127.0.0.1:${freePort()}` })),
    t.run(workerOn(wrong)),
    t.run(workerOn({ url: "localhost" })),
  ]);

  assert.deepEqual([away.code, refused.code, other.code], [2, 2, 2]);
  assert.match(away.stderr, /error: Cannot use the queue at 127.0.0.1:\d+: .*ECONNREFUSED/);
  assert.match(refused.stderr, /^error: Cannot use the queue at 127.0.0.1:\d+: WRONGPASS[^\n]*\n$/);
  assert.ok(!refused.stderr.includes("wrong-password"));
  assert.match(other.stderr, /must be a URL such as redis:/);
});

test("a worker keeps its key from another endpoint, and stops when it is refused without it", async () => {
  await using redis = await redisServer();
  await using other = modelServer(() => failure(401, "Who are you?"));
  await using t = await testAgentCli(() => "Ok.", SET_UP);

  const batch = t.start(batchOn(redis, "--base-url", other.url));
  const refused = await t.run(workerOn(redis, "--base-url", t.server.url, "--api-key", "key-of-the-worker"));
  batch.kill("SIGKILL");
  await batch.ended();

  assert.deepEqual([refused.code, await t.saved()], [2, []]);
  assert.ok(other.requests.every(({ headers }) => !headers.authorization?.includes("key-of-the")));

  const resumed = t.start(batchOn(redis, "--resume"));
  await eventually(
    async () => (await redis.waiting()).every((job) => !job.includes(other.url)),
    "the jobs are updated",
  );
  t.start(workerOn(redis));
  assert.deepEqual([(await resumed.ended()).code, await promptsSaved(t)], [0, PROMPTS.toSorted()]);
});

test("Ctrl-C takes a batch's waiting rows out of the queue", async () => {
  await using redis = await redisServer();
  await using t = await testAgentCli([], SET_UP);

  const batch = t.start(batchOn(redis));
  await eventually(async () => (await redis.waiting()).length === PROMPTS.length, "the rows are queued");
  batch.kill("SIGINT");

  assert.deepEqual([(await batch.ended()).code, await redis.waiting()], [130, []]);
});
