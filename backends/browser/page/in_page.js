/** Functions that run in the page. Each is sent there as its source, so none may use anything else of this file. */

/** @returns {{ id: string, base: string, passwords: string[] }} */
export function documentInfo() {
  const inside = (root) =>
    [...root.querySelectorAll("*")].flatMap((element) => {
      if (element.shadowRoot) return inside(element.shadowRoot);
      return element.localName === "input" && element.type === "password" && element.value ? [element.value] : [];
    });

  return { id: String(performance.timeOrigin), base: document.baseURI, passwords: inside(document) };
}

/** @returns {{ kind: string, multiple: boolean, maxLength: number, options: { value: string, label: string }[] }} */
export function describeField(element) {
  const field = element.closest("input, textarea, select") ?? element.closest("label")?.control ?? element;
  const options = [...field.options ?? []].map(({ value, label }) => ({ value, label }));
  const maxLength = field.type === "number" ? -1 : field.maxLength ?? -1;
  const as = (kind) => ({ kind, multiple: Boolean(field.multiple), maxLength, options });

  if (field.localName === "select") return as("select");
  if (field.type === "password") return as("password");
  return as([field.type, field.role].some((kind) => /checkbox|radio|switch/.test(kind)) ? "toggle" : "text");
}

/**
 * The validation error that stops the form of a field or submit button from being submitted, if there is one.
 * @returns {string | undefined}
 */
export function validationErrorOf(element) {
  const { form, type, formNoValidate } = element.closest("input, textarea, select, button") ?? {};
  if (!form || form.noValidate || formNoValidate || type === "button" || type === "reset") return undefined;

  const field = form.querySelector(":is(input, textarea, select):invalid");
  return field ? `${field.labels?.[0]?.innerText.trim() || field.name}: ${field.validationMessage}` : undefined;
}

/**
 * Submits a field's form where Enter in that field would not, and says whether it did.
 * @returns {boolean}
 */
export function submitUnlessEnterWould(element) {
  const { form, localName } = element.closest("input, textarea, select") ?? {};
  if (!form) return false;

  const button = form.querySelector("[type=submit], [type=image], button:not([type])");
  const isAlone = form.querySelectorAll("input:not([type=hidden])").length === 1;
  if (localName === "input" && (button || (isAlone && !/checkbox|radio/.test(element.type)))) return false;

  if (button) button.click();
  else form.requestSubmit();
  return true;
}

/**
 * Scrolls the page; or, where that cannot move, the pane in the middle of it.
 * @returns {{ position: number, at_end: boolean }}
 */
export function scrollView(sign) {
  const hasRoom = (pane) => pane.scrollHeight > pane.clientHeight + 1;
  const page = document.scrollingElement ?? document.documentElement;

  let pane = hasRoom(page) ? page : document.elementFromPoint(innerWidth / 2, innerHeight / 2);
  while (pane && pane !== page && !(hasRoom(pane) && /auto|scroll/.test(getComputedStyle(pane).overflowY))) {
    pane = pane.parentElement;
  }
  pane ??= page;

  pane.scrollBy({ top: sign * Math.round(pane.clientHeight * 0.8), behavior: "instant" });
  const left = sign < 0 ? pane.scrollTop : pane.scrollHeight - pane.clientHeight - pane.scrollTop;
  return { position: Math.round(pane.scrollTop), at_end: left < 1 };
}

/**
 * The HTML of the page, or of the selector's matches, without hidden elements. Returns `null` for an invalid selector.
 * @returns {string | null}
 */
export function htmlOf({ selector, maxChars }) {
  // In a document of its own, a copy loads nothing and runs nothing.
  const inert = document.implementation.createHTMLDocument();

  const withoutHidden = (element) => {
    const copy = inert.importNode(element, true);
    const copies = copy.querySelectorAll("*");

    element.querySelectorAll("*").forEach((inner, index) => {
      if (getComputedStyle(inner).display === "none" && !inner.closest("head, math")) copies[index].remove();
    });
    return copy;
  };
  if (!selector) return withoutHidden(document.documentElement).outerHTML.slice(0, maxChars);

  // An element that the selector matches is content, even if it is hidden or a dialog.
  const asContent = (element) => {
    const copy = withoutHidden(element);
    for (const attribute of ["hidden", "style"]) copy.removeAttribute(attribute);

    const { localName, innerHTML, outerHTML } = copy;
    if (/^(tr|thead|tbody|tfoot)$/.test(localName)) return `<table>${outerHTML}</table>`;
    return `<div>${/^(h\d|ul|ol|table|pre|code|blockquote|a|img|math)$/.test(localName) ? outerHTML : innerHTML}</div>`;
  };

  try {
    const found = [...document.querySelectorAll(selector)].filter((match) => !match.parentElement?.closest(selector));
    return found.length > 0 ? `<main>${found.map(asContent).join("\n").slice(0, maxChars)}</main>` : "";
  } catch {
    return null;
  }
}

/** @returns {{ src: string, alt: string, width: number, height: number }[]} */
export function imagesOf(limit) {
  return [...document.images]
    .map((image) => ({
      src: image.currentSrc || image.src,
      alt: image.alt.slice(0, 500),
      width: image.naturalWidth,
      height: image.naturalHeight,
    }))
    .filter(({ src }) => /^https?:/.test(src) && src.length <= 4000)
    .slice(0, limit);
}

/** @returns {{ width: number, height: number }} */
export function pageSize(limit) {
  const { scrollWidth, scrollHeight } = document.scrollingElement ?? document.documentElement;
  return {
    width: Math.min(Math.max(scrollWidth, innerWidth), limit.width),
    height: Math.min(Math.max(scrollHeight, innerHeight), limit.height),
  };
}

/** @returns {{ width: number, height: number }} */
export function viewSize() {
  return { width: innerWidth, height: innerHeight };
}

export function drawMarks(marks) {
  const layer = document.documentElement.appendChild(document.createElement("talaria-marks"));

  for (const { label, x, y, width, height } of marks) {
    const box = layer.appendChild(document.createElement("talaria-mark"));
    box.style.cssText = `position: fixed; z-index: 2147483647; pointer-events: none; outline: 2px solid red;
      left: ${x}px; top: ${y}px; width: ${width}px; height: ${height}px`;

    const tag = box.appendChild(document.createElement("talaria-label"));
    tag.textContent = label;
    tag.style.cssText = `position: absolute; top: ${y < 14 ? 0 : -14}px; left: 0; padding: 0 2px;
      background: red; color: white; font: bold 12px/14px sans-serif`;
  }
}

export function removeMarks() {
  document.querySelector("talaria-marks")?.remove();
}

/** Serializes `this`. Values that JSON cannot hold become readable text. */
export function toJson(maxChars) {
  const path = [];

  return JSON.stringify(this, function (_key, value) {
    if (typeof value === "bigint" || typeof value === "function" || value instanceof Error) return String(value);
    if (typeof value !== "object" || value === null) return value;
    if (value instanceof Node) return value.outerHTML ?? value.textContent;

    path.length = path.findIndex(({ shown }) => shown === this) + 1;
    if (path.some((step) => step.value === value)) return "[circular]";

    const isList = !Array.isArray(value) && typeof value[Symbol.iterator] === "function";
    path.push({ value, shown: isList ? [...value] : value });
    return path.at(-1).shown;
  })?.slice(0, maxChars + 1);
}
