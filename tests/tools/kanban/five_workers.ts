/** A program whose five workers empty the board of a home folder. It prints the ids of the tasks that they got. */

import { createRuntime } from "../../../mod.ts";
import { kanbanOf, OPTIONS } from "./with_board.ts";

await using runtime = await createRuntime({ ...OPTIONS, home: Deno.args[0] });
const kanban = kanbanOf(runtime);
const got = [];

async function work({ task_id }) {
  while (task_id) {
    got.push(task_id);
    await kanban.heartbeat({ task_id });
    await kanban.complete({ task_id, summary: "Done." });
    ({ task_id } = await kanban.claim());
  }
}

async function waitForGo() {
  console.log("waiting");
  await Deno.stdin.read(new Uint8Array(1));
}

await waitForGo();
const firstClaims = await Promise.all(Array.from({ length: 5 }, () => kanban.claim()));

await waitForGo();
await Promise.all(firstClaims.map(work));
console.log(JSON.stringify(got));
