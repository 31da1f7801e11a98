/**
 * Makes training data with no model: it generates tasks, scores two scripts on each, and keeps those that are right.
 * Leave `code` out of the rows, and the model that you have chosen attempts them instead.
 *
 *     deno run -A examples/make_dataset.ts > train.jsonl
 */

import { createRuntime, type Row } from "../mod.ts";

const totalOf = (lines: string) =>
  `const lines = (await tools.read_file({ path: "orders.csv" })).content.split("\\n");
console.log(${lines}.reduce((sum, line) => sum + Number(line.split(",")[1]), 0));`;

const ATTEMPTS = {
  careful: totalOf("lines.slice(1).filter(Boolean)"),
  // It expects a blank last line, and so drops an order.
  hasty: totalOf("lines.slice(1, -1)"),
};

function* tasks(count: number): Generator<Row> {
  for (let task = 1; task <= count; task++) {
    const amounts = Array.from({ length: task + 1 }, (_, order) => 100 * task + order);
    const orders = ["order,cents", ...amounts.map((cents, order) => `${order},${cents}`)].join("\n");

    for (const [attempt, code] of Object.entries(ATTEMPTS)) {
      yield {
        id: `${task}-${attempt}`,
        prompt: "How many cents do the orders in orders.csv come to?",
        files: { "orders.csv": orders },
        language: "javascript",
        code,
        expected: String(amounts.reduce((sum, cents) => sum + cents)),
        check: `inputs["answer"] == inputs["row"]["expected"]`,
      };
    }
  }
}

await using runtime = await createRuntime({ toolsets: ["file", "code_execution"] });

for await (const trajectory of runtime.trajectories({ rows: tasks(5), format: "openai", concurrency: 1 })) {
  const { id, reward, messages, tools } = trajectory;

  console.error(`${id}: reward ${reward}`);
  if (reward === 1) console.log(JSON.stringify({ messages, tools }));
}
