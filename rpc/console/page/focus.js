const FOCUSABLE = "a[href], button, input, select, textarea, summary, [tabindex]";

/**
 * Keeps the keyboard's place. When the focused control is removed, hidden or disabled, the browser would drop the focus
 * to the body. This moves it to the first control of the nearest part of the page that is left.
 */
export function keepFocus() {
  /** @type {Element[]} The control that was focused last, and then its ancestors. */
  let path = [];
  let frame = 0;

  function restore() {
    const [last, ...ancestors] = path;
    frame = 0;
    if (!last || isUsable(last)) return;

    path = [];
    ancestors.some((ancestor) => ancestor.checkVisibility() && focusFirstIn(ancestor));
  }

  addEventListener("focusin", (event) => path = event.composedPath().filter((node) => node instanceof Element));
  addEventListener("pointerdown", ({ target }) => {
    if (!(target instanceof Node && path[0]?.contains(target))) path = [];
  });

  const observer = new MutationObserver(() => frame ||= requestAnimationFrame(restore));
  observer.observe(document.body, { subtree: true, childList: true, attributeFilter: ["hidden", "disabled"] });
}

/**
 * Focuses the first control in `part`, or else `part` itself if it can be. Returns whether there was one.
 * @param {Element} part
 */
function focusFirstIn(part) {
  const control = [...part.querySelectorAll(FOCUSABLE), part].find((one) => one.matches(FOCUSABLE) && isUsable(one));
  if (control instanceof HTMLElement) control.focus({ preventScroll: true });
  return control !== undefined;
}

/** @param {Element} control */
function isUsable(control) {
  return control.checkVisibility() && !control.matches(":disabled");
}

/**
 * Makes a double click or a held key press a button once. The second press would start a second run, or land on a button
 * that has just taken the place of the first. Buttons that turn pages are exempt.
 */
export function ignoreRepeatedPresses() {
  /** @param {Event} event */
  function ignore(event) {
    if (!(event.target instanceof Element) || !event.target.closest("button:not(.pager *)")) return;
    event.preventDefault();
    event.stopPropagation();
  }

  addEventListener("click", (event) => event.detail > 1 && ignore(event), { capture: true });
  addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && ignore(event), { capture: true });
}
