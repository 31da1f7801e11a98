import type { Locator } from "playwright-core";
import { ToolError } from "../../../runtime/lib/errors.ts";
import type { Tab } from "./tabs.ts";

/** An element of a snapshot. */
export interface Target {
  /** The ref as the caller knows it. */
  name: string;
  /** Playwright's, which only the document that it came from knows. */
  ref: string;
  tab: number;
}

export function staleRef(name: string): ToolError {
  return new ToolError(
    "not_found",
    `The ref ${name} is stale: its element is no longer on the page. Call browser_snapshot for fresh refs.`,
  );
}

export async function locate({ id, page }: Tab, { name, ref, tab }: Target): Promise<Locator> {
  const locator = page.locator(`aria-ref=${ref}`);

  // Playwright would wait for the element to appear, which it never will.
  if (tab !== id || await locator.count().catch(() => 0) === 0) throw staleRef(name);
  return locator;
}
