import { ToolError } from "../../runtime/lib/errors.ts";

export function noSuchJob(id: string): never {
  throw new ToolError(
    "not_found",
    `You have no job with the id ${JSON.stringify(id)}. List the jobs to see their ids.`,
  );
}
