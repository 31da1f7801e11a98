import { setTimeout as sleep } from "node:timers/promises";
import type { ProcessFolder } from "./process_folder.ts";

/** It asks again and again, since a shell that stayed open would use up one of a machine's few channels. */
const INTERVAL_MS = 500;

/** A process's output as it comes, until it exits or `signal` aborts. What a flood pushes out of the log is skipped. */
export async function* followLog(
  folder: ProcessFolder,
  group: string,
  id: string,
  signal: AbortSignal,
): AsyncGenerator<Uint8Array> {
  let from = 0;

  while (true) {
    const [exited, start, base64 = ""] = await folder.ask("follow", { groups: group, entry: id, from }, signal);
    const bytes = Uint8Array.fromBase64(base64);
    from = Number(start) + bytes.length;

    if (bytes.length > 0) yield bytes;
    if (exited) return;
    await sleep(INTERVAL_MS, undefined, { signal });
  }
}
