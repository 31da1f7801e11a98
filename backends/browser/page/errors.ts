import { messageOf, ToolError } from "../../../runtime/lib/errors.ts";
import { sentence } from "../../http/failure_text.ts";

export function noPageError(why = "No page is open."): ToolError {
  return new ToolError("failed", `${why} Call browser_navigate to open a page.`);
}

/** The first line of a Playwright error. The rest is a call log, which quotes any text that was typed. */
export function playwrightReason(error: unknown): string {
  const [line = ""] = messageOf(error).split("\n", 1);
  return sentence(line.replace(/^\w+\.\w+: (Error: )?/, ""));
}
