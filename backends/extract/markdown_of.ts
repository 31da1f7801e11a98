// @ts-types="@types/turndown"
import Turndown from "turndown";
import type { Element } from "./dom.d.ts";
import { markdownTable } from "./markdown_table.ts";

const LANGUAGE = /(?:^|\s)(?:language-|lang-|highlight-(?:source-)?|brush:\s*)([\w+#-]+)/;

/** An element as GitHub's Markdown, with its links resolved against `base`. */
export function markdownOf(root: Element, base: string): string {
  const turndown = new Turndown({ headingStyle: "atx", bulletListMarker: "-", hr: "---", emDelimiter: "*" });
  turndown.escape = escapeMarkup;

  const rule = (tags: string[], replacement: (content: string, element: Element) => string) =>
    turndown.addRule(tags.join(), { filter: (node) => tags.includes(node.nodeName.toLowerCase()), replacement });

  rule(["a"], (content, link) => {
    const target = absolute(link.getAttribute("href"), base);
    const text = content.trim().replace(/\s*\n\s*/g, " ");
    if (!target || !text) return content;

    // A card's link goes around its heading, which Markdown cannot say.
    const [, marks = "", words] = /^(#+ )?(.*)/s.exec(text)!;
    return text === content.trim() && !marks ? `[${text}](${target})` : `\n\n${marks}[${words}](${target})\n\n`;
  });

  rule(["img"], (_content, image) => {
    const source = absolute(image.getAttribute("data-src") ?? image.getAttribute("src"), base);
    const alt = escapeMarkup(image.getAttribute("alt") ?? "").replace(/\s+/g, " ");
    return source ? `![${alt}](${source})` : alt;
  });

  rule(["li"], (content, item) => {
    const marker = markerOf(item);
    return `${marker}${content.trim().replace(/\n(?=.)/g, `\n${" ".repeat(marker.length)}`)}\n`;
  });

  rule(["pre"], (_content, pre) => fenced(pre));
  rule(["del", "s", "strike"], (content) => `~~${content}~~`);

  // A cell is converted before its table is, which then lays out what the cells gave.
  const cells = new Map<Element, string>();
  rule(["td", "th", "caption"], (content, cell) => `\n\n${cells.getOrInsert(cell, content.trim())}\n\n`);
  rule(["table"], (content, table) => `\n\n${markdownTable(table, cells) ?? content}\n\n`);

  return turndown.turndown(root);
}

/** Only what would be taken for markup. The reader is a model or a script, and `snake_case` should stay findable. */
function escapeMarkup(text: string): string {
  return text.replace(/`|\](?=\()|\*(?=\S)|(?<![\p{L}\p{N}_])_(?=[\p{L}\p{N}])|^(?:#{1,6} |>)/gu, "\\$&");
}

function absolute(reference: string | null, base: string): string | undefined {
  const url = reference === null ? null : URL.parse(reference, base);
  if (!url || /^(javascript|data|blob|vbscript):$/.test(url.protocol)) return undefined;
  return url.href.replaceAll("(", "%28").replaceAll(")", "%29").replaceAll(" ", "%20");
}

function markerOf(item: Element): string {
  const list = item.parentNode;
  if (list.nodeName !== "OL") return "- ";

  const start = Number.parseInt(list.getAttribute("start") ?? "1");
  return `${(Number.isNaN(start) ? 1 : start) + Array.prototype.indexOf.call(list.children, item)}. `;
}

function fenced(pre: Element): string {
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
  if (node.nodeName === "BUTTON") return "";

  const text = Array.from(node.childNodes, codeIn).join("");
  return node.nodeName === "DIV" && !text.endsWith("\n") ? `${text}\n` : text;
}
