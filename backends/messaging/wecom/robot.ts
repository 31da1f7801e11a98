import { z } from "zod";
import type { Environment } from "../../../runtime/lib/environment.ts";
import { CodedService } from "../coded_service.ts";
import { type Messenger, WEBHOOK } from "../messenger.ts";
import { SendQueue } from "../send_queue.ts";
import { webhookUrl } from "../webhook_url.ts";
import { contentsOf, uploaded } from "./contents.ts";

const sent = z.object({ errcode: z.literal(0) });

/** A group's robot. The key in its URL is all that it asks for. */
export function wecomRobot(env: Environment): Messenger {
  const url = webhookUrl(env, "WECOM_WEBHOOK_URL");
  const query = Object.fromEntries(url.searchParams);

  const courier = new SendQueue([{ count: 20, seconds: 60 }]);
  const service = new CodedService({
    title: "WeCom",
    baseUrl: url.origin,
    keyAdvice: "Check WECOM_WEBHOOK_URL, and that the robot is still in its group.",
    codes: { badKey: [93000, 93004, 93008], tooFast: [45009, 45033] },
  });

  return {
    async send(_to, letter, signal) {
      const upload = { path: new URL("upload_media", url).pathname, query: { ...query, type: "file" }, signal };
      const contents = await contentsOf(letter, (body) => service.json({ ...upload, body }, uploaded));

      const parts = contents.map((json) => async () => {
        await service.json({ path: url.pathname, query, json, writes: true, signal }, sent);
      });
      return { chat_id: WEBHOOK, message_ids: await courier.deliver(WEBHOOK, parts, signal) };
    },
  };
}
