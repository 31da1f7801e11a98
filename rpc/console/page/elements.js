import { messageOf } from "../../../runtime/lib/errors.ts";
import { UnreachableError } from "./api.js";

/** Long enough for the browser to start a download. */
const BLOB_LIFETIME_MS = 60_000;

/**
 * A new element. Strings among its children become text, never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function element(tag, className, ...children) {
  const created = document.createElement(tag);
  if (className) created.className = className;

  created.append(...children);
  return created;
}

/**
 * An element of index.html.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} id
 */
export function find(tag, id) {
  const found = document.querySelector(`${tag}#${id}`);
  if (!found) throw new Error(`The page has no ${tag}#${id}.`);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (found);
}

/**
 * Like `replaceChildren`, but children that stay are not moved, so they keep the focus and the selection.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of Array.from(parent.children)) {
    if (!wanted.has(child)) child.remove();
  }

  children.forEach((child, index) => {
    const present = parent.children[index] ?? null;
    if (present !== child) parent.insertBefore(child, present);
  });
}

/** @param {string} status */
export function statusBadge(status) {
  const badge = element("span", "status", status.replaceAll("_", " "));
  badge.dataset.status = status;
  return badge;
}

/**
 * @param {string} label
 * @param {Node | string} text
 */
export function labelled(label, text, className = "") {
  return element("div", `labelled ${className}`, element("h3", "", label), element("pre", "", text));
}

/**
 * Scrolls to something that waits for the user, with its start in view.
 * @param {Element} card
 */
export function reveal(card) {
  card.scrollIntoView({ block: card.clientHeight > innerHeight / 2 ? "start" : "nearest" });
}

/**
 * Downloads a file. Its URL has the page's origin, so it gets a type that no browser would show as a document.
 * @param {Blob} content
 * @param {string} name
 */
export function save(content, name) {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));

  Object.assign(element("a", ""), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), BLOB_LIFETIME_MS);
}

/**
 * Shows an error in the banner. It ignores requests that the page itself aborted, and a lost connection, which has a
 * banner of its own.
 * @param {unknown} error
 */
export function showProblem(error) {
  if (error instanceof UnreachableError || (error instanceof DOMException && error.name === "AbortError")) return;

  find("span", "problem-text").textContent = messageOf(error);
  find("div", "problem").hidden = false;
}

export function hideProblem() {
  find("div", "problem").hidden = true;
}

/**
 * Runs a user's action, and shows the error if it fails.
 * @param {() => Promise<unknown>} action
 */
export async function attempt(action) {
  hideProblem();
  await action().catch(showProblem);
}

/**
 * Gives a button its action. It ignores presses until that has ended, but is not disabled, which would drop the focus.
 * @param {HTMLButtonElement} button
 * @param {() => Promise<unknown>} action
 */
export function onPress(button, action) {
  button.addEventListener("click", async () => {
    if (button.ariaDisabled) return;

    button.ariaDisabled = "true";
    await attempt(action);
    button.ariaDisabled = null;
  });
}
