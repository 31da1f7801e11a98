import { Extractor } from "./extractor.ts";
import type { Extract } from "./to_markdown.ts";

const SECONDS = 30;

export async function htmlToMarkdown(html: string, url: string, signal: AbortSignal): Promise<Extract> {
  await using extractor = new Extractor(SECONDS);
  const bytes = new TextEncoder().encode(html);
  return await extractor.extract({ url, contentType: "text/html; charset=utf-8", bytes }, signal);
}
