import { messageOf } from "../../../runtime/lib/errors.ts";
import { find } from "./elements.js";

/**
 * Says in the banner what went wrong. Work that the page itself called off is no problem.
 * @param {unknown} error
 */
export function showProblem(error) {
  if (error instanceof DOMException && error.name === "AbortError") return;

  find("span", "problem-text").textContent = messageOf(error);
  find("div", "problem").hidden = false;
}

export function hideProblem() {
  find("div", "problem").hidden = true;
}

/**
 * Does what the user asked for, and shows why if it fails.
 * @param {() => Promise<unknown>} action
 */
export async function attempt(action) {
  hideProblem();
  await action().catch(showProblem);
}
