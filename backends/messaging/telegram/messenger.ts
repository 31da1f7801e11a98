import { z } from "zod";
import type { Environment } from "../../../runtime/lib/environment.ts";
import { MIB } from "../../../runtime/lib/limits.ts";
import { checkAttachments } from "../check_attachments.ts";
import { formOf } from "../form_of.ts";
import type { Attachment, Messenger } from "../messenger.ts";
import { SendQueue } from "../send_queue.ts";
import { splitMessage } from "../split_message.ts";
import { TelegramBot } from "./bot.ts";

export const MAX_CHARS = 4096;
const MAX_FILE_BYTES = 50 * MIB;

/** One a second, with the short bursts that Telegram allows. */
const PRIVATE_RATES = [{ count: 3, seconds: 3 }];
const GROUP_RATES = [...PRIVATE_RATES, { count: 20, seconds: 60 }];

/** A forum's general topic has this id, but is addressed by giving none. */
const GENERAL_TOPIC = "1";

const sent = z.object({ message_id: z.number() });

export function telegramMessenger(env: Environment): Messenger {
  const bot = new TelegramBot(env);
  const courier = new SendQueue((chat) => /^\d/.test(chat) ? PRIVATE_RATES : GROUP_RATES);

  return {
    async send({ chat: name = "", thread }, { text, attachments }, signal) {
      checkAttachments("Telegram", attachments, { maxBytes: MAX_FILE_BYTES });

      const chat = name.replace(/^#/, "@");
      const to = { chat_id: chat, ...(thread && thread !== GENERAL_TOPIC && { message_thread_id: Number(thread) }) };
      const post = async (method: string, parameters: Record<string, unknown> | FormData) =>
        `${(await bot.call(method, parameters, sent, signal)).message_id}`;

      const parts = [
        // With no parse_mode, nothing in the text is markup.
        ...splitMessage(text, MAX_CHARS).map((text) => () => post("sendMessage", { ...to, text })),
        ...attachments.map((file) => () => post(...upload(to, file))),
      ];
      return { chat_id: chat, message_ids: await courier.deliver(chat, parts, signal) };
    },
  };
}

/** Speech goes as a voice message. Anything else is a document, which Telegram does not compress. */
function upload(to: object, file: Attachment): [method: string, form: FormData] {
  const isOpus = new TextDecoder().decode(file.bytes.subarray(28, 36)) === "OpusHead";
  return isOpus ? ["sendVoice", formOf("voice", file, to)] : ["sendDocument", formOf("document", file, to)];
}
