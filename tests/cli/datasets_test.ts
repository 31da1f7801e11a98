import assert from "node:assert/strict";
import { join } from "node:path";
import { jsonLines, testAgent } from "../support/agent.ts";
import { failure } from "../support/model_server.ts";
import { findProgram } from "../support/programs.ts";

const python = (code, { args = [], ...options } = {}) =>
  new Deno.Command("python3", { args: ["-c", code, ...args], ...options }).outputSync();

const HAS_DATASETS = findProgram("python3") !== undefined &&
  python("import importlib.util as u, sys; sys.exit(not u.find_spec('datasets'))").success;

/** For a folder, small chunks stand in for a large file, whose first part has no reward and no script's call. */
const LOAD = `
import json, sys
from datasets import load_dataset

for folder in sys.argv[1:]:
    as_file = load_dataset("json", data_files=f"{folder}/trajectories.jsonl", split="train")
    as_folder = load_dataset(folder, split="train", chunksize=20_000)
    for rows in (as_file, as_folder):
        print(json.dumps([[row["completed"], row["reward"], len(row["script_calls"])] for row in rows]))
`;

const REPLIES = {
  down: () => failure(400, "No"),
  shell: () => ({ calls: [["terminal", { cmd: "echo hi", timeout: 5 }], ["nope", { cmd: 1 }]] }),
  odd: () => "Half a pair: \ud83d",
};

const MIXED = [
  { prompt: "plain", id: 7, toolsets: [], check: "1" },
  { prompt: "down", id: "x" },
  { prompt: "shell", toolsets: ["terminal", "todo", "delegation"], check: "0.5" },
  { prompt: "odd", check: "1 / 0" },
  { prompt: "script", code: "await tools.list_files({})", language: "javascript" },
];

Deno.test({
  name: "Hugging Face datasets loads both formats, with mixed toolsets and failures, however late they come",
  ignore: !HAS_DATASETS,
}, async () => {
  const after = (count, prompt) => jsonLines([...Array(count).fill({ prompt, toolsets: ["file"] }), ...MIXED]);
  await using t = await testAgent(({ prompt, turn }) => turn === 0 && REPLIES[prompt]?.() || "Ok.", {
    toolsets: ["hermes-batch", "todo", "delegation"],
    files: { small: after(10, "plain"), large: after(40, "long ".repeat(55_000)) },
  });

  const batches = [["small", "sharegpt"], ["small", "openai"], ["large", "sharegpt"]];
  const folders = batches.map((batch) => join(t.workspace, batch.join("-")));
  for (const [index, [dataset, format]] of batches.entries()) {
    await t.runtime.batch({ dataset: join(t.workspace, dataset), out: folders[index], format, concurrency: 1 });
  }

  const env = { HF_HOME: `${t.home}/hf`, HF_HUB_OFFLINE: "1", HF_DATASETS_OFFLINE: "1" };
  const { stdout, stderr, success } = python(LOAD, { args: folders, cwd: t.workspace, env });
  assert.ok(success, new TextDecoder().decode(stderr));

  const [plain, scored, failed, halved] = [[true, null, 0], [true, 1, 0], [false, null, 0], [true, 0.5, 0]];
  const scripted = [true, null, 1];
  const small = [...Array(10).fill(plain), scored, failed, halved, plain, scripted];
  const large = [plain, scored, scripted, ...Array(39).fill(plain), failed, halved, plain];
  const loaded = new TextDecoder().decode(stdout).trim().split("\n").map(JSON.parse);
  assert.deepEqual(loaded, [...Array(4).fill(small), large, large]);
});
