import { Buffer } from "node:buffer";
import { escapeMentions } from "../defuse.ts";
import { splitMessage } from "../split_message.ts";

/**
 * Text as posts. A message of the type `text` would read `**`, `[a](b)` and `<b>` as markup, which a post's text node
 * does not. Feishu limits the size of the request, so `encode` must give a text as it will stand there.
 */
export function postsOf(text: string, maxBytes: number, encode: (text: string) => string): object[] {
  const sizeOf = (part: string) => Buffer.byteLength(encode(part)) - encode("").length;

  return splitMessage(escapeMentions(text), maxBytes, sizeOf).map((text) => ({
    zh_cn: { content: [[{ tag: "text", text }]] },
  }));
}
