import assert from "node:assert/strict";
import { testRuntime } from "../../support/runtime.ts";
import { apiClient, TOKEN } from "../../support/server.ts";
import { jsonl, question, quizRuntime } from "./fixtures.ts";

Deno.test("rl_list_environments finds files and configured paths, and a broken one hides no other", async () => {
  await using test = await testRuntime({
    toolsets: ["rl"],
    config: { rl: { environments: { named: "data/rows.txt", gone: "nowhere.jsonl" } } },
    homeFiles: {
      "environments/lines.jsonl": `${jsonl(question("a"), { prompt: "b" }, { prompt: "c", toolsets: ["fiel"] })}oops\n`,
      "environments/array.json": JSON.stringify([question("a")]),
      "environments/empty.jsonl": "",
      "environments/notes.md": "Not a dataset.",
      "data/rows.txt": jsonl(question("a")),
    },
  });
  const { environments, count, broken } = await test.call("rl_list_environments");

  assert.equal(count, 3);
  assert.deepEqual(
    environments.map(({ name, rows, rows_with_check, bad_rows }) => [name, rows, rows_with_check, bad_rows]),
    [["array", 1, 1, 0], ["lines", 2, 1, 2], ["named", 1, 1, 0]],
  );
  assert.deepEqual(broken.map(({ error }) => error), [
    'The environment "empty" has no valid row. It is empty.',
    `Cannot read the dataset ${test.home}/nowhere.jsonl: No such file or directory.`,
  ]);
  await assert.rejects(test.call("rl_select_environment", { name: "empty" }), { code: "failed" });
  await assert.rejects(test.call("rl_select_environment", { name: "line" }), { code: "not_found", message: /: lines/ });
  await assert.rejects(test.call("rl_start_training"), { code: "not_found", message: /rl_select_environment/ });
});

Deno.test("rl_edit_config checks values, resets on null, and keeps endpoints and keys locked", async () => {
  const trainer = { base_url: "http://127.0.0.1:8000", api_key: "key-of-the-trainer" };
  await using test = await quizRuntime([], { rl: { trainer } });
  const edit = (field, value) => test.call("rl_edit_config", { field, value });

  assert.equal((await edit("max_turns", "10")).value, 10);
  await assert.rejects(edit("group_size", 0), { code: "invalid_arguments" });
  await assert.rejects(edit("constructor", 1), { code: "invalid_arguments" });
  await assert.rejects(edit("trainer.base_url", "x"), { code: "denied" });

  const { configurable_fields, locked_fields } = await test.call("rl_get_current_config");
  assert.deepEqual(configurable_fields.slice(0, 2).map(({ description: _, ...field }) => field), [
    { name: "group_size", type: "integer", default: 4, current_value: 2 },
    { name: "total_steps", type: "integer", default: null, current_value: null },
  ]);
  assert.deepEqual(locked_fields.slice(0, 2), [
    { name: "trainer.base_url", locked_value: trainer.base_url },
    { name: "trainer.api_key", locked_value: "(set)" },
  ]);
  assert.equal(test.runtime.mask(trainer.api_key), "[secret rl.trainer.api_key]");
  assert.equal((await edit("group_size", null)).config.group_size, 4);
});

Deno.test("another owner sees neither the selection nor the runs", async () => {
  await using test = await testRuntime({
    toolsets: ["rl", "code_execution"],
    config: { server: { tokens: { other: { token: TOKEN, toolsets: ["rl"] } } } },
    homeFiles: { "environments/quiz.jsonl": jsonl({ prompt: "a", code: "1", language: "javascript" }) },
  });
  await test.call("rl_select_environment", { name: "quiz" });
  const { run_id } = await test.call("rl_start_training", { wait: true });

  await using server = await test.runtime.serve({ port: 0 });
  const { result } = await apiClient(server.url).js(`[
    (await tools.rl_list_runs()).count,
    await tools.rl_get_current_config().catch((error) => error.code),
    await tools.rl_check_status({ run_id: "${run_id}" }).catch((error) => error.code),
  ]`);
  assert.deepEqual(result, [0, "not_found", "not_found"]);
});
