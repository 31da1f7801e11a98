import { createInterface } from "node:readline";
import { ToolError } from "../../../runtime/lib/errors.ts";
import type { Notify } from "../../../runtime/lib/notice.ts";
import { type Docker, reasonOf } from "./engine.ts";

const REPORT_EVERY_MS = 2000;

interface PullEvent {
  id?: string;
  status?: string;
  error?: string;
  progressDetail?: { current?: number };
}

/** Has the engine fetch an image, and reports each finished layer, and the bytes so far in between. */
export async function pullImage(docker: Docker, image: string, notify: Notify, signal: AbortSignal): Promise<void> {
  const report = (message: string) => notify({ level: "progress", message });
  const received = new Map<string, number>();
  let finished = 0;
  let reportedAt = Date.now();

  report(`Pulling the image ${image}.`);
  try {
    const events = await docker.pull(image, { abortSignal: signal });

    for await (const line of createInterface({ input: events })) {
      const { id = "", status, error, progressDetail }: PullEvent = JSON.parse(line || "{}");
      if (error) throw new Error(error);

      if (status === "Pulling fs layer") received.set(id, 0);
      if (status === "Downloading") received.set(id, progressDetail?.current ?? 0);
      if (status === "Pull complete") finished++;
      else if (Date.now() - reportedAt < REPORT_EVERY_MS) continue;

      const megabytes = received.values().reduce((sum, bytes) => sum + bytes, 0) / 1e6;
      report(`Pulling ${image}: ${finished} of ${received.size} layers, ${megabytes.toFixed(1)} MB.`);
      reportedAt = Date.now();
    }
  } catch (error) {
    throw new ToolError(
      "unavailable",
      `The engine does not have the image ${image} and cannot pull it: ${reasonOf(error)}. ` +
        "Check its name. If its registry needs a login, fetch it first with docker pull.",
      { cause: error },
    );
  }
}
