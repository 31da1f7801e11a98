import { parentPort, workerData as limitMs } from "node:worker_threads";
import { type ErrorCode, ToolError } from "../../runtime/lib/errors.ts";
import { type Extract, type Source, toMarkdown } from "./to_markdown.ts";

export type Answer = Extract | { code: ErrorCode; message: string };

// The parsers remark on bad input, and stdout may be carrying a result or a protocol.
for (const level of ["log", "info", "debug", "warn", "error"] as const) console[level] = () => {};

parentPort!.on("message", async (source: Source) => {
  const answer: Answer = await toMarkdown(source, limitMs).catch((thrown) => {
    const { code, message } = ToolError.from(thrown);
    return { code, message };
  });
  parentPort!.postMessage(answer);
});
