import { isRecord } from "../../runtime/lib/json.ts";

const MAX_QUOTED_CHARS = 500;

/** "Connection refused" says more than the "fetch failed" around it. Errors inside a stream are plain objects. */
export function innermostMessage(error: unknown): string {
  if (!isRecord(error)) return String(error);
  if (error instanceof AggregateError && error.errors.length > 0) return innermostMessage(error.errors[0]);
  if (error.cause instanceof Error) return innermostMessage(error.cause);
  return typeof error.message === "string" ? error.message : JSON.stringify(error);
}

/** Shortens another program's message to one sentence that fits into our error message. */
export function sentence(text: string): string {
  return text.replace(/\s+/g, " ").trim().slice(0, MAX_QUOTED_CHARS).toWellFormed().replace(/(?<![.?!])$/, ".");
}
