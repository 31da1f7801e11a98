import { ToolError } from "../../../runtime/lib/errors.ts";

export function noPage(why = "No page is open."): ToolError {
  return new ToolError("failed", `${why} Call browser_navigate to open a page.`);
}
