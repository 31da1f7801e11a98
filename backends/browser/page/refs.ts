import type { Locator } from "playwright-core";
import { ToolError } from "../../../runtime/lib/errors.ts";
import type { Tab } from "./tabs.ts";

export interface Target {
  /** The ref that the caller sees. */
  name: string;
  /** Playwright's ref, which is valid only in the document that it came from. */
  ref: string;
  tab: number;
}

function staleRefError(name: string): ToolError {
  return new ToolError(
    "not_found",
    `The ref ${name} is stale: its element is no longer on the page. Call browser_snapshot for fresh refs.`,
  );
}

export async function locate({ id, page }: Tab, { name, ref, tab }: Target): Promise<Locator> {
  const locator = page.locator(`aria-ref=${ref}`);

  // Playwright would wait for the element to appear, which it never will.
  if (tab !== id || await locator.count().catch(() => 0) === 0) throw staleRefError(name);
  return locator;
}

/**
 * The refs of a scope's latest snapshot. Playwright's own refs restart in each tab and frame. These are never reused,
 * so an old ref cannot point to a different element.
 */
export class Refs {
  #count = 0;
  #byIdentity = new Map<string, Target>();

  /**
   * Starts a snapshot, and returns the function that names its elements. An element that is still there keeps its name.
   */
  renew(tab: number): (ref: string, document?: string) => string {
    const earlier = this.#byIdentity;
    const current = this.#byIdentity = new Map<string, Target>();

    return (ref, document) => {
      const identity = `${tab} ${document} ${ref}`;
      const target = earlier.get(identity) ?? { name: `e${++this.#count}`, ref, tab };
      current.set(identity, target);
      return target.name;
    };
  }

  target(given: string): Target {
    const name = given.replace(/^@/, "");
    const target = this.#byIdentity.values().find((target) => target.name === name);
    if (target) return target;

    if (Number(name.slice(1)) <= this.#count) throw staleRefError(name);
    throw new ToolError("not_found", `No snapshot has had the ref ${name}. Call browser_snapshot for the page's refs.`);
  }

  clear(): void {
    this.#byIdentity.clear();
  }
}
