import { z } from "zod";
import type { Environment } from "../../../runtime/lib/environment.ts";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { MIB } from "../../../runtime/lib/limits.ts";
import { checkAttachments } from "../check_attachments.ts";
import { formOf } from "../form_of.ts";
import type { Messenger } from "../messenger.ts";
import { SendQueue } from "../send_queue.ts";
import { FeishuApi } from "./api.ts";
import { postsOf } from "./posts.ts";

/** A request may have 30 KB. */
const MAX_TEXT_BYTES = 29_000;
const MAX_PAGES = 20;

const ID_TYPES = [[/@/, "email"], [/^oc_/, "chat_id"], [/^ou_/, "open_id"], [/^on_/, "union_id"]] as const;

const sent = z.object({ message_id: z.string() });
const uploaded = z.object({ file_key: z.string() });
const page = z.object({
  items: z.array(z.object({ chat_id: z.string(), name: z.string().default("") })).nullish(),
  has_more: z.boolean().optional(),
  page_token: z.string().optional(),
});

/** A company's own app. A thread is named by the id of a message in it. */
export function feishuApp(env: Environment): Messenger {
  const api = new FeishuApi(env);
  const courier = new SendQueue([{ count: 5, seconds: 1 }]);

  async function chats(signal: AbortSignal) {
    const found = [];
    let page_token: string | undefined;

    for (let pages = 0; pages < MAX_PAGES; pages++) {
      const answer = await api.call({ path: "/im/v1/chats", query: { page_size: 100, page_token }, signal }, page);
      found.push(...(answer.items ?? []).map(({ chat_id, name }) => ({ id: chat_id, name })));

      if (!answer.has_more) break;
      page_token = answer.page_token;
    }
    return found;
  }

  async function idOf(name: string, signal: AbortSignal): Promise<string> {
    const ids = (await chats(signal)).filter((chat) => chat.name.toLowerCase() === name.toLowerCase());
    if (ids.length === 1) return ids[0]!.id;

    const advice = `Call send_message with action "list", and give an id.`;
    if (ids.length === 0) throw new ToolError("not_found", `The Feishu bot is in no group named ${name}. ${advice}`);
    throw new ToolError("invalid_arguments", `${ids.length} Feishu groups are named ${name}. ${advice}`);
  }

  return {
    chats,

    async send({ chat: given = "", thread }, { text, attachments }, signal) {
      checkAttachments("Feishu", attachments, { maxBytes: 30 * MIB });
      const chat = given.startsWith("#") ? await idOf(given.slice(1), signal) : given;

      // The content is JSON inside JSON.
      const posts = postsOf(text, MAX_TEXT_BYTES, (text) => JSON.stringify(JSON.stringify(text)));
      const messages = posts.map((post) => ({ msg_type: "post", content: JSON.stringify(post) }));

      for (const file of attachments) {
        const body = formOf("file", file, { file_type: "stream", file_name: file.name });
        const key = await api.call({ path: "/im/v1/files", body, signal }, uploaded);
        messages.push({ msg_type: "file", content: JSON.stringify(key) });
      }

      const { to, ...route } = routeTo(chat, thread);
      const parts = messages.map((message) => async () =>
        (await api.call({ ...route, json: { ...to, ...message }, writes: true, signal }, sent)).message_id
      );
      return { chat_id: chat, message_ids: await courier.deliver(chat, parts, signal) };
    },
  };
}

function routeTo(chat: string, thread: string | undefined) {
  if (thread) return { path: `/im/v1/messages/${encodeURIComponent(thread)}/reply`, to: { reply_in_thread: true } };

  const receive_id_type = ID_TYPES.find(([pattern]) => pattern.test(chat))?.[1] ?? "user_id";
  return { path: "/im/v1/messages", query: { receive_id_type }, to: { receive_id: chat } };
}
