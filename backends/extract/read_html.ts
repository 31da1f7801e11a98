// @ts-types="./dom.d.ts"
import * as domino from "@mixmark-io/domino";
import { htmlToMarkdown } from "./html_to_markdown.ts";
import { mainContent, visibleContent } from "./main_content.ts";
import type { Extract } from "./extractor.ts";

/** A page with more text than this is read even if it also has a `meta` redirect. */
const MAX_STUB_CHARS = 1000;

const META_REFRESH = /^\s*\d(?:\.\d*)?\s*[;,]\s*(?:url\s*=\s*)?["']?([^"']+)/i;

export function readHtml(html: string, url: string, { keepsAll = false } = {}): Extract {
  const document = domino.createDocument(html, true);
  const base = URL.parse(document.querySelector("base[href]")?.getAttribute("href") ?? url, url)?.href ?? url;

  const heading = document.querySelector("head > title") ?? document.querySelector("h1");
  const title = heading?.textContent.replace(/\s+/g, " ").trim() ?? "";

  const refresh = Array.from(document.querySelectorAll("meta[http-equiv]"))
    .find((meta) => meta.getAttribute("http-equiv")?.toLowerCase() === "refresh");
  const [, target] = META_REFRESH.exec(refresh?.getAttribute("content") ?? "") ?? [];

  const contentOf = keepsAll ? visibleContent : mainContent;
  const content = document.body ? htmlToMarkdown(contentOf(document.body), base) : "";
  const movedTo = target && content.length < MAX_STUB_CHARS && URL.parse(target, base)?.href;
  return { title, content, ...movedTo && { movedTo } };
}
