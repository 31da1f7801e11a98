import { Buffer } from "node:buffer";
import { z } from "zod";
import { MIB } from "../../../runtime/lib/limits.ts";
import { checkAttachments } from "../check_attachments.ts";
import { escapeMentions } from "../defuse.ts";
import { formOf } from "../form_of.ts";
import type { Letter } from "../messenger.ts";
import { splitMessage } from "../split_message.ts";

const MAX_TEXT_BYTES = 2048;

export const uploaded = z.object({ media_id: z.string() });

/** A letter as WeCom's messages, which are alike for robots and apps. The files are uploaded before any is sent. */
export async function contentsOf(
  { text, attachments }: Letter,
  upload: (form: FormData) => Promise<z.output<typeof uploaded>>,
): Promise<object[]> {
  checkAttachments("WeCom", attachments, { minBytes: 6, maxBytes: 20 * MIB });

  const texts = splitMessage(escapeMentions(text), MAX_TEXT_BYTES, Buffer.byteLength);
  const contents: object[] = texts.map((content) => ({ msgtype: "text", text: { content } }));

  for (const file of attachments) contents.push({ msgtype: "file", file: await upload(formOf("media", file)) });
  return contents;
}
