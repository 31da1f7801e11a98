import type { Element } from "./dom.d.ts";

const NEVER_READ = /^(SCRIPT|STYLE|TEMPLATE|NOSCRIPT|SVG|CANVAS|IFRAME|OBJECT|DIALOG|SELECT|DATALIST|TITLE)$/i;
const FURNITURE_ROLES = /^(navigation|banner|contentinfo|complementary|search|menu|menubar|dialog|alertdialog)$/;

/** Whole names of a class or id. `has-sidebar` and `menu-item` are left alone. */
const FURNITURE_NAMES = new RegExp(
  "^((site|page|main|top|bottom|global|primary|left|right|side)[-_]?)?" +
    "(nav|navbar|navigation|menu|sidebar|breadcrumbs?|ads?|advert(isement)?|sponsored|cookies?|consent|newsletter|" +
    "share|social|skip|promo)([-_]?(bar|banner|box|buttons|container|links?|notice|signup|slot|wrapper))?$",
  "i",
);
const PAGE_EDGE = /^((site|page|global)[-_]?)?(header|footer|masthead)$/i;
const PERMALINK = /^[\s#¶§🔗\u200b]*$/u;
const INVISIBLE = /visibility\s*:\s*hidden/i;

type Test = (element: Element) => boolean;

/**
 * The element that holds what a page says, less its navigation, advertisements and banners. Only what the page itself
 * marks as such is removed: a reader can skip a stray menu, but cannot know of a paragraph that is missing.
 */
export function mainContent(body: Element): Element {
  seenContent(body);

  const mains = Array.from(body.querySelectorAll("main, [role=main]")).filter((main) => lengthOf(main) > 0);
  const root = mains.length === 1 ? mains[0]! : body;
  const whole = lengthOf(root);

  removeWhere(root, (element) => isFurniture(element, root, whole), isAllContent);
  return root;
}

/** The body, less what a browser would not show as text. */
export function seenContent(body: Element): Element {
  // An invisible cell keeps its place, or those after it would move under the wrong heading.
  for (const cell of Array.from(body.querySelectorAll("td[style], th[style]"))) {
    const style = cell.getAttribute("style")!;
    if (!INVISIBLE.test(style)) continue;

    cell.textContent = "";
    cell.setAttribute("style", style.replace(INVISIBLE, ""));
  }

  removeWhere(body, isUnseen, ({ nodeName }) => nodeName === "PRE");
  for (const element of Array.from(body.querySelectorAll("pre script, pre style"))) element.remove();
  return body;
}

/** It goes from sibling to sibling, as `children` would build a collection for each element. */
function removeWhere(parent: Element, isUnwanted: Test, isLeftAlone: Test): void {
  for (let next = parent.firstElementChild; next;) {
    const child = next;
    next = child.nextElementSibling;

    if (isUnwanted(child)) child.remove();
    else if (!isLeftAlone(child)) removeWhere(child, isUnwanted, isLeftAlone);
  }
}

/** The classes of highlighted code or of a table's columns, such as `share`, say nothing of the page. */
function isAllContent(element: Element): boolean {
  if (element.nodeName !== "TABLE") return element.nodeName === "PRE";
  return Boolean(element.querySelector("th")) && !element.querySelector("table");
}

function isUnseen(element: Element): boolean {
  if (NEVER_READ.test(element.nodeName) || isCopyButton(element) || isDrawnFormula(element)) return true;
  if ((element.getAttribute("hidden") ?? "until-found") !== "until-found") return true;
  if (element.getAttribute("href")?.startsWith("#") && PERMALINK.test(element.textContent)) return true;

  const style = element.getAttribute("style") ?? "";
  return /display\s*:\s*none/i.test(style) || INVISIBLE.test(style);
}

/** Any other button may be a heading that folds its section. */
function isCopyButton({ nodeName, textContent }: Element): boolean {
  return nodeName === "BUTTON" && /^\s*copy\b/i.test(textContent);
}

/** KaTeX's picture of the `math` element beside it. */
function isDrawnFormula(element: Element): boolean {
  return element.getAttribute("class") === "katex-html" && Boolean(element.parentNode.querySelector("math"));
}

function isFurniture(element: Element, root: Element, whole: number): boolean {
  const { nodeName } = element;
  if (nodeName === "NAV" || FURNITURE_ROLES.test(element.getAttribute("role") ?? "")) return true;

  const names = `${element.getAttribute("class") ?? ""} ${element.getAttribute("id") ?? ""}`.split(/\s+/);
  const isNamed = /^(DIV|ASIDE|SECTION|UL|TD|FORM|A|INS)$/.test(nodeName) && names.some(isFurnitureName);
  const isEdge = /^(HEADER|FOOTER|ASIDE)$/.test(nodeName) ||
    (nodeName === "DIV" && names.some((name) => PAGE_EDGE.test(name)));
  if (!isNamed && !isEdge) return false;
  if (nodeName === "TD" && !isMostlyLinks(element)) return false;

  // A wrapper of the whole page may bear any name, and a section of a manual may be about cookies.
  if (element.querySelector("h1, article, pre") || isSectionOnIt(element, root)) return false;
  if (lengthOf(element) > whole / 2 && !isMostlyLinks(element)) return isEdge && !isInContent(element, root);
  return isNamed || !isInContent(element, root) || (nodeName === "ASIDE" && isMostlyLinks(element));
}

function isFurnitureName(name: string): boolean {
  return FURNITURE_NAMES.test(name);
}

/** Whether its id is only the anchor of its own heading. */
function isSectionOnIt(element: Element, root: Element): boolean {
  const [id, heading] = [element.getAttribute("id"), element.querySelector("h2, h3, h4")];
  if (id === null || !heading || isMostlyLinks(element)) return false;

  const letters = (text: string) => text.toLowerCase().replace(/[^a-z]/g, "");
  return letters(heading.textContent) === letters(id) || (isFurnitureName(id) && isInContent(element, root));
}

/** There, a header, a footer or an aside belongs to the text: a byline, notes, a warning. */
function isInContent(element: Element, root: Element): boolean {
  if (element === root) return root.nodeName !== "BODY";
  return /^(ARTICLE|SECTION|BLOCKQUOTE|FIGURE)$/.test(element.nodeName) || isInContent(element.parentNode, root);
}

function isMostlyLinks(element: Element): boolean {
  const linked = Array.from(element.querySelectorAll("a"), lengthOf).reduce((sum, length) => sum + length, 0);
  return linked > lengthOf(element) / 2;
}

function lengthOf({ textContent }: Element): number {
  return textContent.replace(/\s+/g, "").length;
}
