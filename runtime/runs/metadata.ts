import { z } from "zod";
import type { RunFilters } from "../journal/run_filters.ts";
import type { RunRow } from "../journal/run_index.ts";
import { keepSpelling } from "../lib/json_spelling.ts";
import { parseArguments } from "../tool/arguments.ts";
import { scriptRequest } from "./script.ts";

const MAX_KEYS = 50;

const text = z.string().refine(
  (text) => text.isWellFormed() && !text.includes("\0"),
  "It holds NUL or a lone surrogate",
);

/** The caller's own labels on a run. They are stored with it, and its script never sees them. */
export const runMetadata = z.record(z.string(), text.max(1000))
  .refine((metadata) => Object.keys(metadata).length <= MAX_KEYS, `Use at most ${MAX_KEYS} keys`)
  .refine(
    (metadata) =>
      Object.keys(metadata).every((key) => key.length > 0 && key.length <= 100 && text.safeParse(key).success),
    "A key must have 1 to 100 characters, and no NUL",
  )
  .describe("Labels to find the run by.");

/** What a program sends. A model is offered only `scriptRequest`. */
export const labelledScript = scriptRequest.extend({ metadata: runMetadata.optional() });

export const runFilters = z.object({
  metadata: runMetadata.optional().describe(
    "Only runs that have all of these labels. Write each as metadata.KEY=VALUE.",
  ),
  search: z.string().max(200).optional().describe("Only runs whose title has this text, or whose id starts with it."),
});

export function checkFilters(filters: RunFilters): RunFilters {
  return parseArguments({ name: "the query", input: runFilters }, filters);
}

export function metadataOf({ metadata }: RunRow): Record<string, string> {
  return metadata === null ? {} : JSON.parse(metadata);
}

/** Adds the id of a run's workspace to its result, if the workspace was created over HTTP. */
export function withWorkspace<Result extends object>(result: Result, id?: string | null): Result {
  return id ? keepSpelling(result, { ...result, workspace: id }) : result;
}

const PREFIX = "metadata.";

/** Gathers the `metadata.KEY` parameters of a query into `metadata`. */
export function nestMetadata(query: Record<string, unknown>): Record<string, unknown> {
  const parameters = Object.entries(query);
  const labels = parameters.filter(([name]) => name.startsWith(PREFIX));
  if (labels.length === 0) return query;

  return {
    ...Object.fromEntries(parameters.filter(([name]) => !name.startsWith(PREFIX))),
    metadata: Object.fromEntries(labels.map(([name, value]) => [name.slice(PREFIX.length), value])),
  };
}
