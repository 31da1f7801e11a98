import { ToolError } from "../../../runtime/lib/errors.ts";
import { reasonIn } from "./reason_in.ts";
import type { Stage } from "./stage.ts";

export async function navigate({ tabs, signal }: Stage, { url }: { url: string }): Promise<{ status?: number }> {
  const { page } = await tabs.currentOrNew();

  try {
    const response = await page.goto(url, { waitUntil: "commit", signal });
    return { status: response?.status() };
  } catch (error) {
    if (/ERR_ABORTED/.test(reasonIn(error))) throw new ToolError("failed", "That URL gave no page to show.");
    if (!/Download is starting/.test(reasonIn(error))) throw error;
    throw new ToolError(
      "failed",
      "That URL is a download, and the browser saves none. Use web_extract or http_request.",
    );
  }
}

/** From a popup's first page, the way back is to its opener. */
export async function back({ tabs, signal }: Stage): Promise<void> {
  const tab = tabs.current;
  const { entries, currentIndex } = await (await tab.cdp).send("Page.getNavigationHistory");
  const earlier = entries[currentIndex - 1];

  // A user's browser may begin a tab at one of its own pages.
  if (earlier && /^https?:/.test(earlier.url)) await tab.page.goBack({ waitUntil: "commit", signal });
  else if (tabs.all.length > 1) await tabs.close(tab);
  else throw new ToolError("not_found", "There is no earlier page to go back to.");
}
