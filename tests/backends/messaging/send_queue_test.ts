import assert from "node:assert/strict";
import { SendQueue } from "../../../backends/messaging/send_queue.ts";

const { signal } = new AbortController();

Deno.test("a send queue keeps each chat to its rate, across parallel messages", async () => {
  const queue = new SendQueue([{ count: 2, seconds: 0.1 }]);
  const times = [];
  const part = () => Promise.resolve(`${times.push(performance.now())}`);

  const ids = await Promise.all([1, 2].map(() => queue.deliver("a", [part, part, part], signal)));

  assert.deepEqual(ids, [["1", "2", "3"], ["4", "5", "6"]]);
  assert.deepEqual(times.slice(2).filter((time, at) => time - times[at] < 98), []);
});

Deno.test("a chat that waits holds up no other, and its wait can be cancelled", async () => {
  const queue = new SendQueue([{ count: 1, seconds: 3600 }]);
  const stop = new AbortController();
  const sent = [];
  const part = (name) => () => Promise.resolve(void sent.push(name));

  const waiting = queue.deliver("a", [part("a1"), part("a2")], stop.signal);
  await queue.deliver("b", [part("b1")], signal);
  stop.abort(new Error("Stopped"));

  await assert.rejects(waiting, { message: "Stopped" });
  assert.deepEqual(sent, ["a1", "b1"]);
});
