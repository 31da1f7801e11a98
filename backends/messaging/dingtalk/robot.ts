import { Buffer } from "node:buffer";
import { createHmac } from "node:crypto";
import { z } from "zod";
import type { Environment } from "../../../runtime/lib/environment.ts";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { CodedService } from "../coded_service.ts";
import { escapeMentions } from "../defuse.ts";
import { type Messenger, WEBHOOK } from "../messenger.ts";
import { SendQueue } from "../send_queue.ts";
import { splitMessage } from "../split_message.ts";
import { webhookUrl } from "../webhook_url.ts";

/** A request may have 20,000 bytes. */
const MAX_TEXT_BYTES = 19_000;

const sent = z.object({ errcode: z.literal(0) });

const sizeOf = (text: string) => Buffer.byteLength(JSON.stringify(text).slice(1, -1));

/** A group's custom robot. */
export function dingtalkRobot(env: Environment): Messenger {
  // Past this, DingTalk silences the robot for ten minutes.
  const courier = new SendQueue([{ count: 20, seconds: 60 }]);
  const service = new CodedService({
    title: "DingTalk",
    baseUrl: webhookUrl(env, "DINGTALK_WEBHOOK_URL").href,
    keyAdvice: "Check DINGTALK_WEBHOOK_URL, DINGTALK_WEBHOOK_SECRET and the robot's security settings.",
    codes: { badKey: [300001, 300005, 310000, 400101, 400102, 400106], tooFast: [130101, 410100], noChat: [400013] },
  });

  return {
    async send(_to, { text, attachments }, signal) {
      if (attachments.length > 0) {
        const advice = "Set DINGTALK_CLIENT_ID and DINGTALK_CLIENT_SECRET, and name a chat.";
        throw new ToolError("invalid_arguments", `A DingTalk webhook takes no files. Nothing was sent. ${advice}`);
      }

      const parts = splitMessage(escapeMentions(text), MAX_TEXT_BYTES, sizeOf).map((content) => async () => {
        const json = { msgtype: "text", text: { content }, at: { isAtAll: false } };
        const query = signature(env.DINGTALK_WEBHOOK_SECRET);
        await service.json({ path: "", query, json, writes: true, signal }, sent);
      });
      return { chat_id: WEBHOOK, message_ids: await courier.deliver(WEBHOOK, parts, signal) };
    },
  };
}

function signature(secret: string | undefined): { timestamp?: number; sign?: string } {
  if (!secret) return {};

  const timestamp = Date.now();
  return { timestamp, sign: createHmac("sha256", secret).update(`${timestamp}\n${secret}`).digest("base64") };
}
