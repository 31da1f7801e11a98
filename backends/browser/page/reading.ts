import { ToolError } from "../../../runtime/lib/errors.ts";
import { MIB } from "../../../runtime/lib/limits.ts";
import type { ActionContext } from "./action_context.ts";
import { drawMarks, htmlOf, imagesOf, pageSize, removeMarks, viewSize } from "./in_page.js";

const MAX_HTML_CHARS = 10 * MIB;
const MAX_IMAGES = 500;

/** Chromium does not render correctly beyond this size. */
const MAX_PIXELS = { width: 4096, height: 16_384 };

/** A box in the viewport, to be drawn with a number. */
export interface Mark {
  label: number;
  x: number;
  y: number;
  width: number;
  height: number;
}

export async function readHtml({ tabs }: ActionContext, { selector }: { selector?: string }): Promise<string> {
  const html = await tabs.current.page.evaluate(htmlOf, { selector, maxChars: MAX_HTML_CHARS });
  const quoted = JSON.stringify(selector);

  if (html === null) throw new ToolError("invalid_arguments", `selector: ${quoted} is not a CSS selector.`);
  if (html === "" && selector) throw new ToolError("not_found", `Nothing on the page matches ${quoted}.`);
  return html.slice(0, MAX_HTML_CHARS);
}

export function images({ tabs }: ActionContext) {
  return tabs.current.page.evaluate(imagesOf, MAX_IMAGES);
}

export async function viewport({ tabs }: ActionContext): Promise<Omit<Mark, "label">> {
  return { x: 0, y: 0, ...await tabs.current.page.evaluate(viewSize) };
}

/** Returns the image in base64. */
export async function screenshot(
  { tabs, signal }: ActionContext,
  { fullPage, type, marks = [] }: { fullPage: boolean; type: "png" | "jpeg"; marks?: Mark[] },
): Promise<string> {
  const { page } = tabs.current;
  const size = fullPage ? await page.evaluate(pageSize, MAX_PIXELS) : undefined;
  if (marks.length > 0) await page.evaluate(drawMarks, marks);

  try {
    const clip = size && { x: 0, y: 0, ...size };
    return (await page.screenshot({ fullPage, clip, type, scale: "css", signal })).toString("base64");
  } finally {
    if (marks.length > 0) await page.evaluate(removeMarks).catch(() => {});
  }
}
