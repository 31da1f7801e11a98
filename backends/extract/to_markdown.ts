import { ToolError } from "../../runtime/tool_error.ts";
import { decodeBody, isTextType, mediaTypeOf } from "../http/decode_body.ts";

export interface Source {
  url: string;
  /** The whole header, or "" if there was none. */
  contentType: string;
  bytes: Uint8Array;
}

export interface Extract {
  title: string;
  content: string;
}

const LOOKS_LIKE_HTML = /^\s*(<!--[^]*?-->\s*)*<(!doctype html|html|head|body|meta|title|div|h1|p)[\s>]/i;

/** A page's main content as Markdown, or a PDF's text. Other text is given as it is. */
export async function toMarkdown({ url, contentType, bytes }: Source): Promise<Extract> {
  const type = mediaTypeOf(contentType);
  const isUntyped = type === "" || type.endsWith("/octet-stream");
  const head = new TextDecoder("latin1").decode(bytes.subarray(0, 1024));

  if (head.startsWith("%PDF-") || type === "application/pdf") return (await import("./read_pdf.ts")).readPdf(bytes);

  const isUtf16 = /^(\xff\xfe|\xfe\xff)/.test(head);
  if (isUntyped ? head.includes("\0") && !isUtf16 : !isTextType(type)) {
    const instead = type.startsWith("image/") ? "Look at it with vision_analyze" : "Fetch its bytes with http_request";
    throw new ToolError("failed", `It is ${type || "binary data"}, which has no text to extract. ${instead}.`);
  }

  const text = await decodeBody(bytes, isUntyped ? "" : contentType);
  const isHtml = type.includes("html") || (isUntyped && LOOKS_LIKE_HTML.test(text.slice(0, 1024)));
  return isHtml ? (await import("./read_html.ts")).readHtml(text, url) : { title: "", content: text };
}
