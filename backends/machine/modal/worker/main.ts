/** The entry of the process that `WorkerProcess` starts. */

import process from "node:process";
import { messageOf } from "../../../../runtime/lib/errors.ts";
import type { Reply, Request } from "../protocol.ts";
import { SandboxRunner } from "./sandbox_runner.ts";

/** A throwaway that is still being built when its host goes has to be waited for, to be terminated. */
const CLEAN_UP_MS = 10 * 60_000;

function send(reply: Reply): void {
  if (process.connected) process.send?.(reply, () => {});
}

const runner = new SandboxRunner((notice) => send({ notice }));

process.on("message", async ({ id, operation, args }: Request) => {
  try {
    send({ id, result: await Reflect.apply(runner[operation], runner, args) });
  } catch (error) {
    send({ id, error: messageOf(error) });
  }
});

process.on("disconnect", async () => {
  // The SDK has no way to close its control connection, so the process does not end unless it is told to.
  setTimeout(() => Deno.exit(1), CLEAN_UP_MS);
  await runner.release().catch(() => {});
  Deno.exit(0);
});
