export const PRICE = {
  name: "price",
  description: "The price of an item.",
  input_schema: { type: "object", properties: { n: { type: "integer" } }, required: ["n"] },
};

export const sendResults = (api, { run_id }, results, more) =>
  api.post(`/v1/runs/${run_id}/tool_results`, { results, ...more });

/** Answers all of a run's open calls with twice their `n`. */
export async function answerAll(api, run) {
  const results = run.tool_calls.map(({ id, input }) => ({ id, output: input.n * 2 }));
  return (await sendResults(api, run, results)).body;
}

/** Answers until the run ends. `rounds` has the inputs of each pause. */
export async function answerToEnd(api, run) {
  const rounds = [];

  for (; run.status === "awaiting_tool_results"; run = await answerAll(api, run)) {
    rounds.push(run.tool_calls.map(({ input }) => input.n));
  }
  return { ...run, rounds };
}
