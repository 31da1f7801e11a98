/** Runs that are stopped, held up, sent twice or watched. */

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { expectRun } from "./casualty.ts";
import { SHELL } from "./script_work.ts";

const LINES = 20;
const CHATTY = `
for (let line = 0; line < ${LINES}; line++) {
  console.log(inputs.id + " " + line + " word".repeat(2000));
  await new Promise((wake) => setTimeout(wake, 3));
}`;
const chatter = (id) => Array.from({ length: LINES }, (_, line) => `${id} ${line}${" word".repeat(2000)}\n`).join("");

/** The effect that would follow the wait is never announced, so the audit objects if it happens. */
const STUCK = `${SHELL} await shell("sleep 600 && echo late-" + inputs.id + " >> effects.log")`;

export async function timeout({ api, id, n }) {
  const code = n % 2 ? STUCK : "for (;;);";
  expectRun(await api.js(code, { inputs: { id }, timeout: 0.2 }), { status: "timeout", error_code: "timeout" });
}

export async function cancel({ api, id, n }) {
  const { run_id } = await api.js(STUCK, { inputs: { id }, wait: false });
  await sleep(n % 100);
  await api.post(`/v1/runs/${run_id}/cancel`);

  expectRun(await api.settled(run_id), { status: "interrupted" });
}

/** The answer makes the script run again from its start, and the first effect must not come again. */
export async function approval({ api, id, n, effects }) {
  const code = `${SHELL}
await shell("echo " + inputs.id + " >> effects.log");
await shell("rm -rf ./absent && echo approved-" + inputs.id + " >> effects.log")`;

  effects.may(id);
  const run = await api.js(code, { inputs: { id } });
  expectRun(run, { status: "awaiting_approval" });
  effects.must(id);

  const question = (await api.approvals()).find(({ run_id }) => run_id === run.run_id);
  const decision = n % 3 ? "once" : "deny";
  if (decision === "once") effects.may(`approved-${id}`);
  assert.equal((await api.post(`/v1/approvals/${question.id}`, { decision })).status, 200);

  const ended = (await Array.fromAsync(api.events(run.run_id))).at(-1).data;
  expectRun(ended, decision === "once" ? {} : { status: "error", error_code: "denied" });
  if (decision === "once") effects.must(`approved-${id}`);
}

export async function sentTwice({ api, id, effects }) {
  const code = `${SHELL} await shell("echo ${id} >> effects.log")`;
  const send = () => api.post("/v1/runs", { code, language: "javascript" }, { "idempotency-key": id });

  effects.may(id);
  const [first, second] = await Promise.all([send(), send()]);
  expectRun(first.body, {});
  expectRun(second.body, { run_id: first.body.run_id });
  effects.must(id);
}

export async function slowStream({ api, id }) {
  const { run_id } = await api.js(CHATTY, { inputs: { id }, wait: false });

  const events = [];
  for await (const event of api.events(run_id)) {
    events.push(event);
    await sleep(30);
  }
  expectWhole(events, id);
}

export async function droppedStream({ api, id }) {
  const { run_id } = await api.js(CHATTY, { inputs: { id }, wait: false });

  const stream = api.events(run_id);
  const { value: first } = await stream.next();
  await stream.return();

  const rest = first.event === "end" ? [] : await Array.fromAsync(api.events(run_id, { "last-event-id": first.id }));
  expectWhole([first, ...rest], id);
}

function expectWhole(events, id) {
  expectRun(events.at(-1).data, { output: chatter(id) });

  const streamed = events.filter(({ event }) => event === "output").map(({ data }) => data.text).join("");
  assert.ok(streamed === chatter(id), `The stream gave ${streamed.length} characters, and not the run's output.`);
}
