import type { Environment } from "../../../runtime/lib/environment.ts";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { MIB } from "../../../runtime/lib/limits.ts";
import { checkAttachments } from "../check_attachments.ts";
import type { Attachment, Letter, Messenger } from "../messenger.ts";
import { SendQueue } from "../send_queue.ts";
import { splitMessage } from "../split_message.ts";
import { DiscordApi } from "./api.ts";
import { escapeMarkdown } from "./escape_markdown.ts";
import { findChannel, namedChannels } from "./find_channel.ts";
import { type Message, post } from "./post.ts";
import { snowflake } from "./snowflake.ts";

const MAX_CHARS = 2000;
const MAX_TITLE_CHARS = 100;
const MAX_FILES = 10;

/** A request may have 25 MiB, text and headers included. A server may allow less for one file. */
const MAX_BYTES = 24 * MIB;

/** Sends as a Discord bot. A thread is a channel there, so the receipt of a letter to one has the thread's id. */
export function discordMessenger(env: Environment): Messenger {
  const api = new DiscordApi(env);

  // Discord announces its rates in each answer, and `api` keeps to them.
  const courier = new SendQueue([]);

  return {
    chats: (signal) => namedChannels(api, signal),

    async send({ chat, thread }, letter, signal) {
      if (!chat) throw new ToolError("invalid_arguments", "Name a Discord channel, by its id or #name.");
      if (thread !== undefined && !snowflake.safeParse(thread).success) {
        throw new ToolError("invalid_arguments", "The id of a Discord thread is all digits.");
      }
      checkAttachments("Discord", letter.attachments, { maxBytes: MAX_BYTES, minBytes: 0 });

      const title = titleOf(letter);
      let channelId = thread ?? await findChannel(api, chat, signal);

      const parts = messagesOf(letter).map((message) => async () => {
        const posted = await post(api, { channelId, title }, message, signal);
        channelId = posted.channelId;
        return posted.id;
      });
      const message_ids = await courier.deliver(channelId, parts, signal);
      return { chat_id: channelId, message_ids };
    },
  };
}

/** The first files go with the end of the text. */
function messagesOf({ text, attachments }: Letter): Message[] {
  const texts = splitMessage(text, MAX_CHARS, (part) => escapeMarkdown(part).length).map(escapeMarkdown);
  const [first = [], ...others] = batchesOf(attachments);

  return [
    ...texts.slice(0, -1).map((content) => ({ content, files: [] })),
    { content: texts.at(-1) ?? "", files: first },
    ...others.map((files) => ({ content: "", files })),
  ];
}

function batchesOf(files: readonly Attachment[]): Attachment[][] {
  const batches: Attachment[][] = [];

  for (const file of files) {
    const last = batches.at(-1);
    const size = (last ?? []).reduce((sum, { bytes }) => sum + bytes.length, file.bytes.length);

    if (last && last.length < MAX_FILES && size <= MAX_BYTES) last.push(file);
    else batches.push([file]);
  }
  return batches;
}

/** What a forum would call the letter. */
function titleOf({ subject, text, attachments }: Letter): string {
  const [line = ""] = (subject?.trim() || text.trim() || attachments[0]?.name || "").split("\n", 1);
  return splitMessage(line.slice(0, 2 * MAX_TITLE_CHARS), MAX_TITLE_CHARS)[0]?.trim() ?? "Message";
}
