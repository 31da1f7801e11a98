import Turndown from "turndown";
import type { Element } from "./dom.d.ts";

// @ts-types="@types/turndown"

const LANGUAGE = /(?:^|\s)(?:language-|lang-|highlight-(?:source-)?|brush:\s*)([\w+#-]+)/;
const LINE_NUMBER = /(^|\s)(linenos?|line-number|ln|lnt)(\s|$)/;
const HEADINGS = ["h1", "h2", "h3", "h4", "h5", "h6"];

type Replacement = (content: string, element: Element) => string;

/** Converts an element to GitHub-flavoured Markdown, and resolves its links against `base`. */
export function htmlToMarkdown(root: Element, base: string): string {
  const turndown = new Turndown({ headingStyle: "atx", bulletListMarker: "-", hr: "---", emDelimiter: "*" });
  turndown.escape = escapeMarkup;

  // Turndown tries every rule on every element, so all of ours are dispatched from one rule.
  const replacements = new Map<string, Replacement>();
  const replacementOf = ({ nodeName }: Element) => replacements.get(nodeName.toLowerCase());
  const rule = (tags: string[], replacement: Replacement) => tags.forEach((tag) => replacements.set(tag, replacement));

  turndown.addRule("by tag", {
    filter: (element) => replacementOf(element) !== undefined,
    replacement: (content, element) => replacementOf(element)!(content, element),
  });

  rule(["a"], (content, link) => {
    const href = link.getAttribute("href");
    if (href?.startsWith("#") && HEADINGS.includes(link.parentNode.nodeName.toLowerCase())) return content;

    const target = absoluteUrl(href, base);
    const text = content.trim().replace(/\s*\n\s*/g, " ");
    if (!target || !text) return content;

    // A card's link wraps its heading. Markdown cannot express that, so the heading wraps the link.
    const [, marks = "", words] = /^(#+ )?(.*)/s.exec(text)!;
    return text === content.trim() && !marks ? `[${text}](${target})` : `\n\n${marks}[${words}](${target})\n\n`;
  });

  rule(HEADINGS, (content, { nodeName }) => {
    return `\n\n${"#".repeat(Number(nodeName[1]))} ${content.trim().replace(/\s*\n\s*/g, " ")}\n\n`;
  });

  // Without the tag, 10³ would read as 103. A superscript that holds a link is a footnote mark.
  rule(["sup", "sub"], (content, element) => {
    const tag = element.nodeName.toLowerCase();
    return element.querySelector("a") ? content : `<${tag}>${content}</${tag}>`;
  });

  rule(["math"], (_content, math) => {
    const tex = math.querySelector("annotation[encoding$=tex]")?.textContent ?? math.getAttribute("alttext");
    return `$${(tex || mathToTex(math)).trim()}$`;
  });

  rule(["img"], (_content, image) => {
    const source = absoluteUrl(image.getAttribute("data-src") ?? image.getAttribute("src"), base);
    const alt = escapeMarkup(image.getAttribute("alt") ?? "").replace(/\s+/g, " ");
    return source ? `![${alt}](${source})` : alt;
  });

  const lastNumbers = new Map<Element, number>();
  rule(["li"], (content, item) => {
    const { parentNode: list } = item;
    const number = listItemNumber(item, lastNumbers.get(list));
    lastNumbers.set(list, number);

    const marker = list.nodeName === "OL" ? `${number}. ` : "- ";
    return `${marker}${content.trim().replace(/\n(?=.)/g, `\n${" ".repeat(marker.length)}`)}\n`;
  });

  rule(["pre"], (_content, pre) => fencedCode(pre));
  rule(["summary", "legend"], (content) => `\n\n${content}\n\n`);
  rule(["input"], (_content, box) => {
    if (box.getAttribute("type") !== "checkbox" || box.parentNode.nodeName !== "LI") return "";
    return box.getAttribute("checked") === null ? "[ ]" : "[x]";
  });
  rule(["del", "s", "strike"], (content) => `~~${content}~~`);

  // A cell is converted before its table is, which then lays out what the cells gave.
  const cells = new Map<Element, string>();
  rule(["td", "th", "caption"], (content, cell) => `\n\n${cells.getOrInsert(cell, content.trim())}\n\n`);
  rule(["table"], (content, table) => `\n\n${markdownTable(table, cells) ?? content}\n\n`);

  return turndown.turndown(root);
}

/** Escapes only what would be read as markup, so that a model or a script can still search for `snake_case`. */
function escapeMarkup(text: string): string {
  return text.replace(/`|\](?=\()|\*(?=\S)|(?<![\p{L}\p{N}_])_(?=[\p{L}\p{N}])|^(?:#{1,6} |>)/gu, "\\$&");
}

function absoluteUrl(reference: string | null, base: string): string | undefined {
  const url = reference === null ? null : URL.parse(reference, base);
  if (!url || /^(javascript|data|blob|vbscript):$/.test(url.protocol)) return undefined;
  return url.href.replaceAll("(", "%28").replaceAll(")", "%29").replaceAll(" ", "%20");
}

function listItemNumber(item: Element, last?: number): number {
  const { parentNode: list } = item;
  const isReversed = list.getAttribute("reversed") !== null;

  const counted = last === undefined ? integerIn(list, "start") : last + (isReversed ? -1 : 1);
  return integerIn(item, "value") ?? counted ?? (isReversed ? list.children.length : 1);
}

function integerIn(element: Element, attribute: string): number | undefined {
  const integer = Number.parseInt(element.getAttribute(attribute) ?? "");
  return Number.isNaN(integer) ? undefined : integer;
}

function fencedCode(pre: Element): string {
  const code = codeIn(pre).replace(/\n$/, "");
  const fence = "`".repeat((code.match(/`+/g) ?? []).reduce((most, { length }) => Math.max(most, length + 1), 3));

  const around = [pre.querySelector("code"), pre, pre.parentNode, pre.parentNode.parentNode];
  const language = around.map((element) =>
    element?.getAttribute?.("data-language") ?? LANGUAGE.exec(element?.getAttribute?.("class") ?? "")?.[1]
  ).find(Boolean);
  return `\n\n${fence}${language?.replace(/[^\w+#-]/g, "") ?? ""}\n${code}\n${fence}\n\n`;
}

/** Highlighters end lines with elements as well as with newlines. */
function codeIn(node: Element): string {
  if (node.nodeName === "#text") return node.textContent;
  if (node.nodeName === "BR") return "\n";
  if (node.nodeName === "BUTTON" || isLineNumber(node)) return "";

  const pieces: string[] = [];
  const endLine = () => pieces.at(-1)?.endsWith("\n") === false && pieces.push("\n");
  let lastName = "";

  for (const child of Array.from(node.childNodes)) {
    const text = codeIn(child);
    const isLine = child.nodeName === "DIV";

    if (isLine || (child.nodeName === "CODE" && lastName === "CODE")) endLine();
    if (text || isLine) pieces.push(text);
    if (isLine) endLine();
    lastName = child.nodeName;
  }
  return pieces.join("");
}

function isLineNumber(node: Element): boolean {
  if (node.nodeName !== "A" && node.nodeName !== "SPAN") return false;

  const isMarked = node.getAttribute("data-nosnippet") !== null || LINE_NUMBER.test(node.getAttribute("class") ?? "");
  return isMarked && /^[\d\s]*$/.test(node.textContent);
}

const MAX_SPAN = 100;

/** Lays out a data table, given the Markdown of its cells. Returns `undefined` for a layout table. */
function markdownTable(table: Element, cells: ReadonlyMap<Element, string>): string | undefined {
  const hasBlocks = table.querySelector("table, pre") ||
    (!table.querySelector("th") && table.querySelector("h1, h2, h3"));
  if (hasBlocks || table.getAttribute("role") === "presentation") return undefined;

  const grid = gridOf(Array.from(table.querySelectorAll("tr")), cells);
  const width = grid.reduce((most, row) => Math.max(most, row.length), 0);
  if (width < 2 && !table.querySelector("th")) return undefined;

  const line = (row: string[]) => `| ${Array.from({ length: width }, (_, column) => row[column] ?? "").join(" | ")} |`;
  const [head = [], ...body] = grid;
  const lines = [head, Array<string>(width).fill("---"), ...body].map(line);

  const caption = table.querySelector("caption");
  return [caption && cells.get(caption), lines.join("\n")].filter(Boolean).join("\n\n");
}

/** A cell that spans rows is repeated in each, so that every row can be read alone. */
function gridOf(rows: Element[], cells: ReadonlyMap<Element, string>): string[][] {
  const grid: string[][] = rows.map(() => []);

  for (const [top, row] of rows.entries()) {
    let left = 0;

    for (const cell of Array.from(row.children)) {
      while (grid[top]![left] !== undefined) left++;
      const text = (cells.get(cell) ?? "").replace(/\s*\n\s*/g, "<br>").replaceAll("|", "\\|");
      const across = spanOf(cell, "colspan");

      for (const covered of grid.slice(top, top + spanOf(cell, "rowspan"))) {
        for (let step = 0; step < across; step++) covered[left + step] = step === 0 ? text : "";
      }
    }
  }
  return grid;
}

function spanOf(cell: Element, attribute: string): number {
  return Math.min(Math.max(Number.parseInt(cell.getAttribute(attribute) ?? "") || 1, 1), MAX_SPAN);
}

type Layout = (parts: string[]) => string;

const below: Layout = ([base, sub]) => `${base}_{${sub}}`;
const above: Layout = ([base, sup]) => `${base}^{${sup}}`;
const both: Layout = ([base, sub, sup]) => `${base}_{${sub}}^{${sup}}`;

const LAYOUTS = new Map<string, Layout>(Object.entries({
  msub: below,
  munder: below,
  msup: above,
  mover: above,
  msubsup: both,
  munderover: both,
  mfrac: ([top, bottom]) => `\\frac{${top}}{${bottom}}`,
  msqrt: (parts) => `\\sqrt{${parts.join("")}}`,
  mroot: ([base, degree]) => `\\sqrt[${degree}]{${base}}`,
  mfenced: (parts) => `(${parts.join(",")})`,
  mtable: (rows) => `\\begin{matrix}${rows.join("\\\\")}\\end{matrix}`,
  mtr: (cells) => cells.join("&"),
  semantics: ([shown = ""]) => shown,
}));

/** Converts MathML to TeX. As plain text, the fraction ½ would read as 12. */
function mathToTex(element: Element): string {
  if (!element.firstElementChild) return element.textContent.trim();

  const parts = Array.from(element.children, mathToTex);
  return LAYOUTS.get(element.nodeName.toLowerCase())?.(parts) ?? parts.join("");
}
