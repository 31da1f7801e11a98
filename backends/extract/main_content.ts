import type { Element } from "./dom.d.ts";

const NON_TEXT_TAGS = /^(SCRIPT|STYLE|TEMPLATE|NOSCRIPT|SVG|CANVAS|IFRAME|OBJECT|DIALOG|SELECT|DATALIST|TITLE)$/i;
const BOILERPLATE_ROLES = /^(navigation|banner|contentinfo|complementary|search|menu|menubar|dialog|alertdialog)$/;

/** These match a whole class name or id, so `has-sidebar` and `menu-item` are kept. */
const BOILERPLATE_NAMES = new RegExp(
  "^((site|page|main|top|bottom|global|primary|left|right|side)[-_]?)?" +
    "(nav|navbar|navigation|menu|sidebar|breadcrumbs?|ads?|advert(isement)?|sponsored|cookies?|consent|newsletter|" +
    "share|social|skip|promo)([-_]?(bar|banner|box|buttons|container|links?|notice|signup|slot|wrapper))?$",
  "i",
);
const HEADER_OR_FOOTER = /^((site|page|global)[-_]?)?(header|footer|masthead)$/i;
const PERMALINK = /^[\s#¶§🔗\u200b]*$/u;
const INVISIBLE = /visibility\s*:\s*hidden/i;

type Test = (element: Element) => boolean;

/**
 * The element that holds a page's content, with navigation, ads and banners removed. Only elements that the page itself
 * marks as such are removed: a reader can skip a stray menu, but cannot know that a paragraph is missing.
 */
export function mainContent(body: Element): Element {
  visibleContent(body);

  const mains = Array.from(body.querySelectorAll("main, [role=main]")).filter((main) => textLength(main) > 0);
  const root = mains.length === 1 ? mains[0]! : body;
  const rootLength = textLength(root);

  removeWhere(root, (element) => isBoilerplate(element, root, rootLength), isCodeOrDataTable);
  return root;
}

/** Removes what a browser would not show as text. */
export function visibleContent(body: Element): Element {
  // An invisible cell is emptied, not removed, or the cells after it would move under the wrong heading.
  for (const cell of Array.from(body.querySelectorAll("td[style], th[style]"))) {
    const style = cell.getAttribute("style")!;
    if (!INVISIBLE.test(style)) continue;

    cell.textContent = "";
    cell.setAttribute("style", style.replace(INVISIBLE, ""));
  }

  removeWhere(body, isHidden, ({ nodeName }) => nodeName === "PRE");
  for (const element of Array.from(body.querySelectorAll("pre script, pre style"))) element.remove();
  return body;
}

/** Walks from sibling to sibling, because `children` would build a collection for each element. */
function removeWhere(parent: Element, isUnwanted: Test, isLeftAlone: Test): void {
  for (let next = parent.firstElementChild; next;) {
    const child = next;
    next = child.nextElementSibling;

    if (isUnwanted(child)) child.remove();
    else if (!isLeftAlone(child)) removeWhere(child, isUnwanted, isLeftAlone);
  }
}

/** Nothing is removed inside code or a data table, where a class such as `share` does not mark boilerplate. */
function isCodeOrDataTable(element: Element): boolean {
  if (element.nodeName !== "TABLE") return element.nodeName === "PRE";
  return Boolean(element.querySelector("th")) && !element.querySelector("table");
}

function isHidden(element: Element): boolean {
  // Other buttons are kept, because one may be the heading of a collapsible section.
  const isCopyButton = element.nodeName === "BUTTON" && /^\s*copy\b/i.test(element.textContent);
  if (NON_TEXT_TAGS.test(element.nodeName) || isCopyButton || isRenderedFormula(element)) return true;
  if ((element.getAttribute("hidden") ?? "until-found") !== "until-found") return true;
  if (element.getAttribute("href")?.startsWith("#") && PERMALINK.test(element.textContent)) return true;

  const style = element.getAttribute("style") ?? "";
  return /display\s*:\s*none/i.test(style) || INVISIBLE.test(style);
}

/** KaTeX renders each formula twice: as this HTML, and as the `math` element beside it. */
function isRenderedFormula(element: Element): boolean {
  return element.getAttribute("class") === "katex-html" && Boolean(element.parentNode.querySelector("math"));
}

function isBoilerplate(element: Element, root: Element, rootLength: number): boolean {
  const { nodeName } = element;
  if (nodeName === "NAV" || BOILERPLATE_ROLES.test(element.getAttribute("role") ?? "")) return true;

  const names = `${element.getAttribute("class") ?? ""} ${element.getAttribute("id") ?? ""}`.split(/\s+/);
  const isNamed = /^(DIV|ASIDE|SECTION|UL|TD|FORM|A|INS)$/.test(nodeName) && names.some(isBoilerplateName);
  const isEdge = /^(HEADER|FOOTER|ASIDE)$/.test(nodeName) ||
    (nodeName === "DIV" && names.some((name) => HEADER_OR_FOOTER.test(name)));
  if (!isNamed && !isEdge) return false;
  if (nodeName === "TD" && !isMostlyLinks(element)) return false;

  // A wrapper around the whole page can have any name, and a section of a manual can be about cookies.
  if (element.querySelector("h1, article, pre") || isAnchoredSection(element, root)) return false;
  if (textLength(element) > rootLength / 2 && !isMostlyLinks(element)) return isEdge && !isInContent(element, root);
  return isNamed || !isInContent(element, root) || (nodeName === "ASIDE" && isMostlyLinks(element));
}

function isBoilerplateName(name: string): boolean {
  return BOILERPLATE_NAMES.test(name);
}

/** Whether the element is a section whose id is only the anchor of its heading. */
function isAnchoredSection(element: Element, root: Element): boolean {
  const [id, heading] = [element.getAttribute("id"), element.querySelector("h2, h3, h4")];
  if (id === null || !heading || isMostlyLinks(element)) return false;

  const letters = (text: string) => text.toLowerCase().replace(/[^a-z]/g, "");
  return letters(heading.textContent) === letters(id) || (isBoilerplateName(id) && isInContent(element, root));
}

/** Inside content, a header, footer or aside is part of the text, such as a byline, notes or a warning. */
function isInContent(element: Element, root: Element): boolean {
  if (element === root) return root.nodeName !== "BODY";
  return /^(ARTICLE|SECTION|BLOCKQUOTE|FIGURE)$/.test(element.nodeName) || isInContent(element.parentNode, root);
}

function isMostlyLinks(element: Element): boolean {
  const linked = Array.from(element.querySelectorAll("a"), textLength).reduce((sum, length) => sum + length, 0);
  return linked > textLength(element) / 2;
}

function textLength({ textContent }: Element): number {
  return textContent.replace(/\s+/g, "").length;
}
