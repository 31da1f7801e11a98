import { z } from "zod";
import { isRecord } from "../../../runtime/lib/json.ts";
import { ServiceRefusal } from "../../http/hosted_service.ts";
import type { Attachment } from "../messenger.ts";
import type { DiscordApi } from "./api.ts";
import { channel } from "./guilds.ts";
import { snowflake } from "./snowflake.ts";

/** Discord's codes for a message to a channel that takes none. */
const TAKES_NO_MESSAGES = [40058, 50008];

const NEEDS = "the View Channel and Send Messages permissions there " +
  "(Send Messages in Threads for a thread, and Attach Files for files)";

const created = z.object({ id: snowflake });

/** One message, within Discord's limits. */
export interface Message {
  /** Markdown. */
  content: string;
  files: readonly Attachment[];
}

/** Posts a message that notifies nobody. In a forum it starts a post named `title`, which is where it then stands. */
export async function post(
  api: DiscordApi,
  { channelId, title }: { channelId: string; title: string },
  { content, files }: Message,
  signal: AbortSignal,
): Promise<{ channelId: string; id: string }> {
  const path = `/channels/${channelId}`;
  const attachments = files.map(({ name }, id) => ({ id, filename: name }));
  const message = { content, allowed_mentions: { parse: [] }, ...files.length > 0 && { attachments } };

  const create = (what: string, payload: object) =>
    api.json({ method: "POST", path: `${path}/${what}`, ...bodyOf(payload, files), needs: NEEDS, signal }, created);

  try {
    return { channelId, ...await create("messages", message) };
  } catch (error) {
    if (!takesNoMessages(error)) throw error;
    if (!["forum", "media"].includes((await api.json({ path, signal }, channel)).type)) throw error;

    // A post and its first message have one id.
    const { id } = await create("threads", { name: title, message });
    return { channelId: id, id };
  }
}

function takesNoMessages(error: unknown): boolean {
  return error instanceof ServiceRefusal && isRecord(error.body) && TAKES_NO_MESSAGES.includes(Number(error.body.code));
}

function bodyOf(payload: object, files: readonly Attachment[]) {
  if (files.length === 0) return { json: payload };

  const body = new FormData();
  body.set("payload_json", JSON.stringify(payload));
  files.forEach(({ name, bytes }, at) => body.set(`files[${at}]`, new File([bytes], name)));
  return { body };
}
