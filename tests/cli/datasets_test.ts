import assert from "node:assert/strict";
import { jsonLines, testAgentCli } from "../support/agent.ts";
import { failure } from "../support/model_server.ts";
import { findProgram } from "../support/programs.ts";

const python = (code, { args = [], ...options } = {}) =>
  new Deno.Command("python3", { args: ["-c", code, ...args], ...options }).outputSync();

const HAS_DATASETS = findProgram("python3") !== undefined &&
  python("import importlib.util as u, sys; sys.exit(not u.find_spec('datasets'))").success;

/** Small chunks stand in for a large file, whose first part says nothing of rewards or of scripts' calls. */
const LOAD = `
import json, sys
from datasets import load_dataset

for folder in sys.argv[1:]:
    as_file = load_dataset("json", data_files=f"{folder}/trajectories.jsonl", split="train")
    as_folder = load_dataset(folder, split="train", chunksize=20_000)
    for rows in (as_file, as_folder):
        print(json.dumps([[row["completed"], row["reward"], len(row["script_calls"])] for row in rows]))
`;

Deno.test(
  { name: "Hugging Face datasets loads both formats, with mixed toolsets and failures", ignore: !HAS_DATASETS },
  async () => {
    const replies = {
      down: failure(400, "No"),
      shell: { calls: [["terminal", { cmd: "echo hi", timeout: 5 }], ["nope", { cmd: 1 }]] },
      odd: "Half a pair: \ud83d",
    };
    const rows = [
      ...Array(10).fill({ prompt: "plain", toolsets: ["file"] }),
      { prompt: "plain", id: 7, toolsets: [], check: "1" },
      { prompt: "down", id: "x" },
      { prompt: "shell", toolsets: ["terminal", "todo", "delegation"], check: "0.5" },
      { prompt: "odd", check: "1 / 0" },
      { prompt: "script", code: "tools.list_files()" },
    ];
    await using t = await testAgentCli(
      ({ prompt, turn }) => (turn === 0 && (replies[prompt]?.clone?.() ?? replies[prompt])) || "Ok.",
      {
        files: { "rows.jsonl": jsonLines(rows) },
      },
    );

    const formats = ["sharegpt", "openai"];
    for (const format of formats) {
      await t.run([
        "batch",
        "rows.jsonl",
        "--out",
        format,
        "--format",
        format,
        "--concurrency",
        "1",
      ]);
    }

    const env = { HF_HOME: `${t.home}/hf`, HF_HUB_OFFLINE: "1", HF_DATASETS_OFFLINE: "1" };
    const { stdout, stderr, success } = python(LOAD, { args: formats, cwd: t.workspace, env });
    assert.ok(success, new TextDecoder().decode(stderr));

    const plain = [true, null, 0];
    const expected = [...Array(10).fill(plain), [true, 1, 0], [false, null, 0], [true, 0.5, 0], plain, [true, null, 1]];
    assert.deepEqual(new TextDecoder().decode(stdout).trim().split("\n").map(JSON.parse), Array(4).fill(expected));
  },
);
