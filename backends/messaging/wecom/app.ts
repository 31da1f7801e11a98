import { z } from "zod";
import type { Environment } from "../../../runtime/lib/environment.ts";
import { ToolError } from "../../../runtime/lib/errors.ts";
import type { ServiceRequest } from "../../http/hosted_service.ts";
import { AccessToken } from "../access_token.ts";
import { CodedService } from "../coded_service.ts";
import type { Messenger } from "../messenger.ts";
import { SendQueue } from "../send_queue.ts";
import { contentsOf, uploaded } from "./contents.ts";

const issued = z.object({ access_token: z.string(), expires_in: z.number() });
const sent = z.object({ errcode: z.literal(0), msgid: z.string().optional(), invaliduser: z.string().optional() });

/** A company's own app. It writes to a member, or to `#id`, a group that the app itself created. */
export function wecomApp(env: Environment): Messenger {
  // Past this, WeCom drops messages without a word.
  const courier = new SendQueue([{ count: 30, seconds: 60 }]);
  const service = new CodedService({
    title: "WeCom",
    baseUrl: `${(env.WECOM_BASE_URL || "https://qyapi.weixin.qq.com").replace(/\/+$/, "")}/cgi-bin`,
    keyAdvice: "Check WECOM_CALLBACK_CORP_ID, _CORP_SECRET and _AGENT_ID, and the app's trusted IP addresses.",
    codes: {
      badKey: [40001, 40013, 40056, 40091, 60020],
      staleToken: [40014, 42001],
      tooFast: [45009, 45033],
      noChat: [81013, 86003],
    },
  });

  const token = new AccessToken(async (signal) => {
    const query = { corpid: env.WECOM_CALLBACK_CORP_ID, corpsecret: env.WECOM_CALLBACK_CORP_SECRET };
    const { access_token, expires_in } = await service.json({ path: "/gettoken", query, signal }, issued);
    return { token: access_token, seconds: expires_in };
  });

  const call = <Result>(request: ServiceRequest, schema: z.ZodType<Result>) =>
    token.use(
      request.signal,
      (access_token) => service.json({ ...request, query: { ...request.query, access_token } }, schema),
    );

  return {
    async send({ chat = "" }, letter, signal) {
      const upload = { path: "/media/upload", query: { type: "file" }, signal };
      const contents = await contentsOf(letter, (body) => call({ ...upload, body }, uploaded));

      const [path, to] = chat.startsWith("#")
        ? ["/appchat/send", { chatid: chat.slice(1) }]
        : ["/message/send", { touser: chat, agentid: Number(env.WECOM_CALLBACK_AGENT_ID) }];

      const parts = contents.map((content) => async () => {
        const { msgid, invaliduser } = await call({ path, json: { ...to, ...content }, writes: true, signal }, sent);
        if (invaliduser) throw new ToolError("not_found", `WeCom has no member ${chat} whom the app may write to.`);
        return msgid;
      });
      return { chat_id: chat, message_ids: await courier.deliver(chat, parts, signal) };
    },
  };
}
