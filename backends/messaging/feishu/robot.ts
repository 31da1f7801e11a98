import { createHmac } from "node:crypto";
import { z } from "zod";
import type { Environment } from "../../../runtime/lib/environment.ts";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { CodedService } from "../coded_service.ts";
import { type Messenger, WEBHOOK } from "../messenger.ts";
import { SendQueue } from "../send_queue.ts";
import { webhookUrl } from "../webhook_url.ts";
import { postsOf } from "./posts.ts";

/** A request may have 20 KB. */
const MAX_TEXT_BYTES = 19_000;

const sent = z.object({ code: z.literal(0) });

/** A group's custom bot. */
export function feishuRobot(env: Environment): Messenger {
  const courier = new SendQueue([{ count: 5, seconds: 1 }, { count: 100, seconds: 60 }]);
  const service = new CodedService({
    title: "Feishu",
    baseUrl: webhookUrl(env, "FEISHU_WEBHOOK_URL").href,
    keyAdvice: "Check FEISHU_WEBHOOK_URL, FEISHU_WEBHOOK_SECRET and the bot's security settings.",
    codes: { badKey: [19001, 19007, 19021, 19022, 19024], tooFast: [11232] },
  });

  return {
    async send(_to, { text, attachments }, signal) {
      if (attachments.length > 0) {
        const advice = "Set FEISHU_APP_ID and FEISHU_APP_SECRET, and name a chat.";
        throw new ToolError("invalid_arguments", `A Feishu webhook takes no files. Nothing was sent. ${advice}`);
      }

      const parts = postsOf(text, MAX_TEXT_BYTES, JSON.stringify).map((post) => async () => {
        const json = { ...signature(env.FEISHU_WEBHOOK_SECRET), msg_type: "post", content: { post } };
        await service.json({ path: "", json, writes: true, signal }, sent);
      });
      return { chat_id: WEBHOOK, message_ids: await courier.deliver(WEBHOOK, parts, signal) };
    },
  };
}

/** The time and the secret make the key, and what is signed is empty. */
function signature(secret: string | undefined): { timestamp?: string; sign?: string } {
  if (!secret) return {};

  const timestamp = `${Math.floor(Date.now() / 1000)}`;
  return { timestamp, sign: createHmac("sha256", `${timestamp}\n${secret}`).digest("base64") };
}
