// @ts-types="./dom.d.ts"
import * as domino from "@mixmark-io/domino";
import { mainContent } from "./main_content.ts";
import { markdownOf } from "./markdown_of.ts";
import type { Extract } from "./to_markdown.ts";

export function readHtml(html: string, url: string): Extract {
  const document = domino.createDocument(html, true);
  const base = URL.parse(document.querySelector("base[href]")?.getAttribute("href") ?? url, url)?.href ?? url;

  const heading = document.querySelector("head > title") ?? document.querySelector("h1");
  const title = heading?.textContent.replace(/\s+/g, " ").trim() ?? "";
  return { title, content: document.body ? markdownOf(mainContent(document.body), base) : "" };
}
