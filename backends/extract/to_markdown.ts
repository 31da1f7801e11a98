import { runInNewContext } from "node:vm";
import { ToolError } from "../../runtime/lib/errors.ts";
import { decodeBody, isTextType, mediaTypeOf } from "../http/decode_body.ts";
import type { Extract, Source } from "./extractor.ts";

const LOOKS_LIKE_HTML = /^\s*(<!--((?!-->)[^])*-->\s*)*<(!doctype html|html|head|body|meta|title|div|h1|p)[\s>]/i;

/** In XHTML, `<script/>` is a complete element. Parsed as HTML, it would swallow the rest of the page. */
const SELF_CLOSED = /<(script|style|title|textarea|iframe|a)(\s[^<>]*)?\/>/g;

/** Returns a page's main content as Markdown, a PDF's text, or other text unchanged. `limitMs` limits HTML parsing. */
export async function toMarkdown({ url, contentType, bytes, keepsAll }: Source, limitMs?: number): Promise<Extract> {
  const type = mediaTypeOf(contentType);
  const isUntyped = type === "" || /\/(octet-stream|(x-|force-)?download)$/.test(type);
  const head = new TextDecoder("latin1").decode(bytes.subarray(0, 1024));

  const isPdf = /^\s*%PDF-/.test(head) || type === "application/pdf";
  if (isPdf) return (await import("./read_pdf.ts")).readPdf(bytes);

  const isUtf16 = /^(\xff\xfe|\xfe\xff)/.test(head);
  if (isUntyped ? head.includes("\0") && !isUtf16 : !isTextType(type)) {
    const hint = type.startsWith("image/") ? "Look at it with vision_analyze" : "Fetch its bytes with http_request";
    throw new ToolError("failed", `It is ${type || "binary data"}, which has no text to extract. ${hint}.`);
  }

  const text = await decodeBody(bytes, isUntyped ? "" : contentType);
  const isHtml = type.includes("html") || (isUntyped && LOOKS_LIKE_HTML.test(text.slice(0, 1024)));
  if (!isHtml) return { title: "", content: text };

  const { readHtml } = await import("./read_html.ts");
  const html = type.includes("xhtml") ? text.replace(SELF_CLOSED, "<$1$2></$1>") : text;
  const read = () => readHtml(html, url, { keepsAll });

  // Nothing else can interrupt the parser, whose time grows with the square of a page's depth.
  return runInNewContext("read()", { read }, { timeout: limitMs });
}
