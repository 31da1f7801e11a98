import assert from "node:assert/strict";
import { cpSync, existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { OutputFolder } from "../../runtime/apps/batch/output/output_folder.ts";
import { jsonLines, readLines, testAgent } from "../support/agent.ts";
import { releasedBatch, sampledReply } from "../support/batches.ts";
import { failure } from "../support/model_server.ts";
import { trajectory } from "../support/saved_batches.ts";

/** A folder with transformers, trl and harbor, as .ci/run installs them. `python3` must have datasets. */
const TRAINERS = Deno.env.get("TALARIA_TEST_TRAINERS");

const FORMATS = ["sharegpt", "openai", "hf", "atif"];
const TEMPLATES = [
  ...["qwen2_5", "qwen3", "qwen3_coder", "qwen3_5_think", "llama3_1", "llama3_2"],
  ...["gptoss", "glm4moe", "gemma4", "nemotron_3_nano"],
];

const EXACT = '{"path": "needle.txt", "big": 9007199254740993, "whole": 2.0, "part": 0.7}';
const FLOATS = Array.from({ length: 300 }, (_, n) => Math.sin(n + 1) * 10 ** (n % 60 - 30))
  .map((float) => JSON.rawJSON(float.toExponential()));

const FIRST_REPLIES = {
  down: () => failure(400, "No"),
  shell: () => ({ reasoning: "Hm.", calls: [["terminal", { cmd: "echo hi", timeout: 5 }], ["nope", { cmd: 1 }]] }),
  odd: () => "Half a pair: \ud83d",
  exact: () => ({ calls: [["read_file", EXACT]] }),
  malformed: () => ({ calls: [["read_file", '{"path": ']] }),
  empty: () => "",
  tokens: () => sampledReply({ text: "Ok.", prompt: [1, 2], ids: [3, 4], logprobs: [-1.1920928955078125e-7, -1 / 3] }),
};

const MIXED = [
  { prompt: "plain", id: 7, toolsets: [], check: "1", level: 1 },
  { prompt: "down", id: "x", level: { of: ["a", 1] } },
  { prompt: "shell", toolsets: ["terminal", "todo", "delegation"], check: "0.5", level: "hard" },
  { prompt: "odd", check: "1 / 0", note: "a\u0000b" },
  { prompt: "script", code: "await tools.list_files({})", language: "javascript" },
];

const after = (count, prompt) => jsonLines([...Array(count).fill({ prompt, toolsets: ["file"] }), ...MIXED]);
const DATASETS = {
  small: after(10, "plain"),
  large: after(40, "long ".repeat(55_000)),
  hard: jsonLines([
    { prompt: "exact", toolsets: ["file"], check: "1 / 3" },
    ...MIXED,
    ...["malformed", "empty", "tokens"].map((prompt) => ({ prompt, floats: FLOATS })),
    { prompt: "x".repeat(2_000_000) },
  ]),
  date: jsonLines([{ prompt: "plain", id: "2024-01-31" }]),
  accents: jsonLines([{ prompt: "é/".repeat(200_000) }]),
  huge: '{"prompt": "plain", "n": 123456789012345678901234567890}\n',
};

/** Copies of one folder as a kill would leave it, with their sizes. `datasets` caches by name, and all are named out. */
async function stagesOfBatch(at) {
  const [path, sizes] = [at("running"), {}];
  let count = 0;
  const keep = (stage) => {
    cpSync(path, at(`${stage}/out`), { recursive: true });
    sizes[`${stage}/out`] = count;
  };
  const save = (folder, fields) =>
    folder.save(trajectory(count++, { format: "hf", ...fields }), { isDiscarded: false });
  {
    using folder = await OutputFolder.open(path, { format: "hf" });
    for (const stage of ["one", "two"]) await save(folder).then(() => keep(stage));

    await save(folder, { reward: 1 / 3 }).then(() => keep("third"));
    await save(folder, { id: "2024-01-31", row: { floats: [0.7, Math.PI] } }).then(() => keep("dated"));

    await save(folder, { prompt: "x".repeat(1_100_000) });
    while (count < 69) await save(folder);
    keep("long");

    await folder.complete();
    rmSync(`${path}/.talaria`, { recursive: true });
    keep("published");
  }

  using folder = await OutputFolder.open(path, { resume: true });
  await folder.readSaved(({ prompt_index }) => prompt_index === 68);
  await folder.prepare();
  count--;
  keep("resumed");
  return sizes;
}

Deno.test({ name: "the libraries that trainers use", ignore: !TRAINERS }, async ({ step }) => {
  await using t = await testAgent(({ prompt, turn }) => (turn === 0 ? FIRST_REPLIES[prompt]?.() : undefined) ?? "Ok.", {
    toolsets: ["hermes-batch", "todo", "delegation"],
    files: { ...DATASETS, "date-hf/README.md": "My own notes.\n" },
  });
  const at = (name) => join(t.workspace, name);
  const run = (name, format) =>
    t.runtime.batch({ dataset: at(name), out: at(`${name}-${format}`), format, concurrency: 1, logprobs: true });

  await Promise.all([
    ...["hard", "huge", "date", "accents"].map((name) => run(name, "hf")),
    run("small", "openai"),
    ...["small", "large"].map((name) => run(name, "sharegpt")),
  ]);
  for (const [name, source] of [["small", "openai"], ["hard", "hf"]]) {
    for (const format of FORMATS.filter((format) => !existsSync(at(`${name}-${format}`)))) {
      await t.runtime.batches.export(at(`${name}-${source}`), { format, out: at(`${name}-${format}`) });
    }
  }
  await t.runtime.batch({ ...await releasedBatch(at("released")), resume: true });

  // The first release's openai lines had fewer fields, and counts for every tool.
  const [[{ messages, tools }], [{ conversations: _, ...old }]] = await Promise.all(
    ["small-openai", "small-sharegpt"].map((folder) => readLines(at(`${folder}/trajectories.jsonl`))),
  );
  for (const field of ["group", "sample", "row", "answer", "rewards", "sampled_tokens"]) delete old[field];
  await Deno.mkdir(at("old"));
  await Deno.writeTextFile(at("old/trajectories.jsonl"), jsonLines([{ ...old, messages, tools }]));
  await t.runtime.batch({ dataset: at("small"), out: at("old"), resume: true, maxSamples: 2 });

  const sizes = {
    ...Object.fromEntries(FORMATS.flatMap((format) => [[`small-${format}`, 15], [`hard-${format}`, 10]])),
    ...{ "date-hf": 1, "accents-hf": 1, "released/workspace/out": 3, old: 2 },
    ...await stagesOfBatch(at),
  };
  const task = {
    whole: [...Object.keys(sizes), "huge-hf"],
    parts: ["small-sharegpt", "small-openai", "large-sharegpt"],
    render: "hard-hf",
    templates: TEMPLATES,
  };
  const { stdout, stderr, success } = await new Deno.Command("python3", {
    args: [join(import.meta.dirname, "read_formats.py"), JSON.stringify(task)],
    cwd: t.workspace,
    env: { PYTHONPATH: TRAINERS, HF_HOME: `${t.home}/hf`, HF_HUB_OFFLINE: "1", HF_DATASETS_OFFLINE: "1" },
  }).output();
  assert.ok(success, new TextDecoder().decode(stderr).slice(-4000));
  const { whole: { "huge-hf": huge, ...whole }, parts, rendered } = JSON.parse(new TextDecoder().decode(stdout));

  await step("datasets loads each format and stage with every value as saved, and Harbor validates atif", () => {
    assert.deepEqual(whole, Object.fromEntries(Object.entries(sizes).map(([folder, size]) => [folder, [size, []]])));
    assert.equal(Deno.readTextFileSync(at("date-hf/README.md")), "My own notes.\n");
  });

  await step("only a folder that needs it has a copy in Parquet", () => {
    const hasCopy = (folder) => existsSync(at(`${folder}/trajectories.copy.parquet`));
    assert.deepEqual(["small-atif", "large-sharegpt", "hard-atif"].map(hasCopy), [false, false, true]);
  });

  await step("an integer that datasets cannot hold keeps its digits", () => {
    assert.deepEqual(huge, [1, [".row.n: '123456789012345678901234567890'"]]);
  });

  await step("datasets loads mixed toolsets, fields and failures, however late they come", () => {
    const [plain, scored, failed, halved] = [[true, null, 0], [true, 1, 0], [false, null, 0], [true, 0.5, 0]];
    const [raised, scripted] = [[true, 0, 0], [true, null, 1]];
    const small = [...Array(10).fill(plain), scored, failed, halved, raised, scripted];
    const large = [plain, scored, scripted, ...Array(39).fill(plain), failed, halved, raised];
    assert.deepEqual(parts, [[small, small], [small, small], [large, large]]);
  });

  await step("real chat templates render a loaded hf row's arguments once, and exactly", () => {
    assert.deepEqual(Object.keys(rendered), TEMPLATES);
    for (const name of ["qwen2_5", "qwen3", "llama3_1", "llama3_2", "gptoss"]) {
      assert.ok(rendered[name].includes(EXACT), `${name}: ${rendered[name].slice(-800)}`);
    }
    for (const [name, text] of Object.entries(rendered)) {
      for (const value of [/[^\\]needle\.txt(?!\\)/, /\b9007199254740993\b/, /\b2\.0\b/, /\b0\.7\b/]) {
        assert.match(text, value, name);
      }
    }
  });
});
