/** Uses Talaria as a user would, and keeps what that leaves. The file of a version that is released never changes. */

import assert from "node:assert/strict";
import { join } from "node:path";
import manifest from "../../../deno.json" with { type: "json" };
import { jsonLines } from "../../support/agent.ts";
import { modelServer } from "../../support/model_server.ts";
import { scratchFolder } from "../../support/runtime.ts";
import { telegramWithUsers } from "../../support/telegram_users.ts";
import { pack } from "./archive.ts";
import { openHome, request } from "./open_home.ts";

const KEPT = ["home/{config.yaml,store.db}", "home/memories/*.md", "home/skills/**/*.md", "workspace/**"];

const CONFIG = `journal:
  retention_days: 0 # so that no run ever ages out
toolsets:
  hermes-cli: [file, terminal, code_execution, memory, skills, session_search, clarify, cronjob, kanban]
approval:
  require_confirmation: ["^echo approved"]
`;

const SCRIPTS = {
  python: {
    finished: `import random, time
notes, _ = _call_tools([("read_file", {"path": "notes.txt"}), ("terminal", {"cmd": "echo finished >> python.log"})])
[notes["content"], random.random(), time.time(), str(2**70)]`,
    interrupted: `import os, time
tools.terminal(cmd="echo interrupted >> python.log; export STAGE=second")
print("half way", flush=True)
while not os.path.exists("go"):
    time.sleep(0.2)
tools.terminal(cmd="echo $STAGE")["stdout"]`,
    waiting: `tools.terminal(cmd="echo waiting >> python.log")
tools.terminal(cmd="echo approved")["stdout"]`,
  },
  javascript: {
    finished: `const [notes] = await Promise.all([
  tools.read_file({ path: "notes.txt" }),
  tools.terminal({ cmd: "echo finished >> javascript.log" }),
]);
[notes.content, Math.random(), Date.now(), String(2n ** 70n)]`,
    interrupted: `await tools.terminal({ cmd: "echo interrupted >> javascript.log; export STAGE=second" });
console.log("half way");
while (!await tools.read_file({ path: "go" }).catch(() => null)) await new Promise((wake) => setTimeout(wake, 200));
(await tools.terminal({ cmd: "echo $STAGE" })).stdout`,
    waiting: `await tools.terminal({ cmd: "echo waiting >> javascript.log" });
(await tools.terminal({ cmd: "echo approved" })).stdout`,
  },
};

const SKILL = "---\nname: release\ndescription: Cut a release.\n---\n\nRun the tests first.\n";

export async function makeHome() {
  const rows = [1, 2, 3].map((id) => ({ id, prompt: `Double ${id}.`, code: `${id} * 2`, language: "javascript" }));
  await using root = await scratchFolder({
    "home/config.yaml": CONFIG,
    "workspace/notes.txt": "Café 猫\n",
    "workspace/rows.jsonl": jsonLines(rows.map((row) => ({ ...row, toolsets: ["code_execution"] }))),
  });

  await fill(root.path);

  // A run also notes its user's home folder, and a row's run its temporary workspace.
  const text = (await pack(root.path, KEPT)).replaceAll(/"(home|workspace)":"\/[^"]*"/g, '"$1":"{root}"');
  await Deno.writeTextFile(new URL(`${manifest.version}.txt`, import.meta.url), text);
}

async function fill(root) {
  await using model = modelServer([{ calls: [["read_file", { path: "notes.txt" }]] }, "They are about a cat."]);
  await pair(root, model);

  await using runtime = await openHome(root, { model });
  const call = runtime.callTool;

  for (const [language, scripts] of Object.entries(SCRIPTS)) await makeRuns(runtime, language, scripts);

  await using chat = await runtime.chat();
  await chat.send("What are the lighthouse notes about?");

  await call("memory", { action: "add", target: "user", content: "Prefers metric units" });
  await call("skill_manage", { action: "create", name: "release", content: SKILL });
  await call("cronjob", {
    action: "create",
    name: "Sum",
    schedule: "0 9 * * 1-5",
    timezone: "Europe/Paris",
    code: "console.log(inputs.a + 1)",
    language: "javascript",
    inputs: { a: 41 },
  });

  const { task_id } = await call("kanban_create", { title: "Draft", assignee: "writer" });
  await call("kanban_create", { title: "Check", assignee: "writer", parents: [task_id] });
  await call("kanban_claim", { assignee: "writer" });
  await call("kanban_complete", { task_id, summary: "Drafted in full." });

  const workspace = join(root, "workspace");
  await runtime.batch({ dataset: join(workspace, "rows.jsonl"), out: join(workspace, "out"), maxSamples: 1 });
}

/** Only a server pairs. It has stopped before there is a job to fire, or a question to pass on. */
async function pair(root, model) {
  await using telegram = telegramWithUsers();
  await using runtime = await openHome(root, { model, env: telegram.env });
  await runtime.serve({ port: 0 });

  const user = telegram.user(42, "Operator");
  user.write(`/pair ${runtime.pairings.newCode()}`);
  await user.sees(/paired/i);
}

async function makeRuns(runtime, language, { finished, interrupted, waiting }) {
  const stop = new AbortController();
  const runs = [
    await runtime.execute({ code: finished, language }),
    await runtime.execute({ code: interrupted, language, signal: stop.signal, onOutput: () => stop.abort() }),
    await request(runtime, "/v1/runs", { code: waiting, language }),
  ];
  assert.deepEqual(runs.map(({ status }) => status), ["success", "interrupted", "awaiting_approval"]);
}

if (import.meta.main) await makeHome();
