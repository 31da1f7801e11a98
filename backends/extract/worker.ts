import { parentPort, workerData as limitMs } from "node:worker_threads";
import { ToolError } from "../../runtime/lib/errors.ts";
import type { Source, WorkerReply } from "./extractor.ts";
import { toMarkdown } from "./to_markdown.ts";

// The parsers log warnings about bad input, and stdout may be carrying a result or a protocol.
for (const level of ["log", "info", "debug", "warn", "error"] as const) console[level] = () => {};

parentPort!.on("message", async (source: Source) => {
  const reply: WorkerReply = await toMarkdown(source, limitMs).catch((thrown) => {
    const { code, message } = ToolError.from(thrown);
    return { code, message };
  });
  parentPort!.postMessage(reply);
});
