import { ToolError } from "../../runtime/lib/errors.ts";
import { staleRef, type Target } from "./page/target.ts";

/**
 * The refs of a scope's latest snapshot. Playwright's own start again in each tab and frame; these are never given
 * out twice, so an old one cannot come to mean another element.
 */
export class Refs {
  #count = 0;
  #byIdentity = new Map<string, Target>();

  /** Begins a snapshot, and gives the function that names its elements. One that is still there keeps its name. */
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

    if (Number(name.slice(1)) <= this.#count) throw staleRef(name);
    throw new ToolError("not_found", `No snapshot has had the ref ${name}. Call browser_snapshot for the page's refs.`);
  }

  clear(): void {
    this.#byIdentity.clear();
  }
}
