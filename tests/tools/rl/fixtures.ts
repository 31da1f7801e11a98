import { modelServer } from "../../support/model_server.ts";
import { testRuntime } from "../../support/runtime.ts";

export const jsonl = (...rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");

export const question = (id, more) => ({ id, prompt: id, check: "inputs['answer'] == 'yes'", ...more });

/** A runtime with the environment `quiz` selected. Rollouts run one at a time, so a list of replies keeps its order. */
export async function quizRuntime(script, { rows = [question("a"), question("b")], settings, rl, ...options } = {}) {
  await using stack = new AsyncDisposableStack();
  const model = stack.use(modelServer(script));
  const test = stack.use(
    await testRuntime({
      toolsets: ["rl", "file", "code_execution"],
      homeFiles: { "environments/quiz.jsonl": jsonl(...rows) },
      config: { model: model.config, rl },
      ...options,
    }),
  );

  await test.call("rl_select_environment", { name: "quiz" });
  for (const [field, value] of Object.entries({ group_size: 2, max_num_workers: 1, ...settings })) {
    await test.call("rl_edit_config", { field, value });
  }

  const owned = stack.move();
  return { ...test, model, [Symbol.asyncDispose]: () => owned.disposeAsync() };
}

/** A model that says "yes", but leaves its request of this number unanswered until it is disposed of. */
export function stallingAt(number) {
  const [reached, released] = [Promise.withResolvers(), Promise.withResolvers()];
  let count = 0;

  return {
    reached: reached.promise,
    script() {
      if (++count !== number) return "yes";
      reached.resolve();
      return released.promise;
    },
    [Symbol.dispose]: () => released.resolve("late"),
  };
}
