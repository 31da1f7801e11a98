import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { createHmac } from "node:crypto";
import { dingtalkApp, dingtalkRobot } from "../../../backends/messaging/dingtalk.ts";
import { mockServer } from "../../support/stand_in.ts";
import { fieldsOf } from "../../support/telegram.ts";
import { asShown } from "./as_shown.ts";
import { messengerContract } from "./messenger_contract.ts";

const { signal } = new AbortController();

const refusal = (code) => Response.json({ code, message: "Refused", requestid: "1" }, { status: 400 });

function mockApp() {
  const [arrived, media] = [[], []];
  let ids = 0;

  const server = mockServer(async ({ path, query, headers, json, request }) => {
    if (path === "/v1.0/oauth2/accessToken") {
      const isKnown = json.appKey === "ding1" && json.appSecret === "right";
      return isKnown ? { accessToken: "t-1", expireIn: 7200 } : refusal("invalidClientIdOrSecret");
    }
    if (path === "/media/upload") {
      if (query.access_token !== "t-1") return { errcode: 40014, errmsg: "不合法的access_token" };
      return { errcode: 0, errmsg: "ok", media_id: `${media.push((await fieldsOf(request)).media) - 1}` };
    }

    if (path !== `/v1.0/robot/${json.userIds ? "oToMessages/batchSend" : "groupMessages/send"}`) return undefined;
    if (headers["x-acs-dingtalk-access-token"] !== "t-1") return refusal("InvalidAuthentication");
    if (json.robotCode !== "ding1") return refusal("invalidParameter.robotCode.auth");
    if (Buffer.byteLength(json.msgParam) > 15_000) return refusal("invalidParameter.msgParam.tooLong");

    const { content, mediaId, fileName } = JSON.parse(json.msgParam);
    arrived.push(json.msgKey === "sampleFile" ? { ...media[mediaId], name: fileName } : asShown(content));

    const only = (name) => json.userIds?.filter((id) => id === name);
    return {
      processQueryKey: `k${++ids}`,
      invalidStaffIdList: only("nobody"),
      flowControlledStaffIdList: only("busy"),
    };
  });

  const open = (secret = "right") =>
    dingtalkApp({ DINGTALK_BASE_URL: server.url, DINGTALK_CLIENT_ID: "ding1", DINGTALK_CLIENT_SECRET: secret });
  return Object.assign(server, { arrived, open });
}

Deno.test("a DingTalk robot keeps the messenger contract", async (t) => {
  const arrived = [];
  await using server = mockServer(({ path, query: { access_token, timestamp, sign }, bytes, json }) => {
    if (path !== "/robot/send" || access_token !== "id") return { errcode: 300005, errmsg: "token is not exist" };
    if (bytes.length > 20_000) return { errcode: 460101, errmsg: "message too long, exceed 20000 bytes" };

    const isSigned = sign === createHmac("sha256", "right").update(`${timestamp}\nright`).digest("base64");
    if (!isSigned || Math.abs(Date.now() - timestamp) > 3_600_000) return { errcode: 310000, errmsg: "sign not match" };

    assert.deepEqual([json.msgtype, json.at], ["text", { isAtAll: false }]);
    arrived.push(asShown(json.text.content));
    return { errcode: 0, errmsg: "ok" };
  });
  const open = (secret = "right") =>
    dingtalkRobot({
      DINGTALK_WEBHOOK_URL: `${server.url}/robot/send?access_token=id`,
      DINGTALK_WEBHOOK_SECRET: secret,
    });

  await messengerContract(t, {
    server,
    open,
    to: {},
    chatId: "webhook",
    hasIds: false,
    limit: 19_000,
    take: () => arrived.splice(0),
    isMessage: () => true,
    rateLimited: () => ({ errcode: 410100, errmsg: "发送速度太快而限流" }),
  });
});

Deno.test("a DingTalk app keeps the messenger contract", async (t) => {
  await using server = mockApp();

  await messengerContract(t, {
    server,
    open: server.open,
    to: { chat: "cid6+/==" },
    limit: 15_000 - '{"content":""}'.length,
    maxFileBytes: 20 * 2 ** 20,
    take: () => server.arrived.splice(0),
    isMessage: ({ path }) => path.startsWith("/v1.0/robot/"),
    rateLimited: () => refusal("send.too.fast"),
  });
});

Deno.test("a DingTalk app notices a member who was passed over", async () => {
  await using server = mockApp();
  const send = (chat) => server.open().send({ chat }, { text: "Hello", attachments: [] }, signal);

  assert.deepEqual(await send("member"), { chat_id: "member", message_ids: ["k1"] });
  await assert.rejects(send("nobody"), { code: "not_found" });
  await assert.rejects(send("busy"), { code: "limit_exceeded" });
});
