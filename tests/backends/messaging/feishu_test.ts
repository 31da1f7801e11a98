import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { feishuApp, feishuRobot } from "../../../backends/messaging/feishu.ts";
import { mockServer } from "../../support/stand_in.ts";
import { fieldsOf } from "../../support/telegram.ts";
import { asShown } from "./as_shown.ts";
import { messengerContract } from "./messenger_contract.ts";

const { signal } = new AbortController();

const ok = (data) => ({ code: 0, msg: "success", data });
const refusal = (code, msg, init = { status: 400 }) => Response.json({ code, msg }, init);

function shownPost({ zh_cn: { content: [[{ tag, text }]] } }) {
  assert.equal(tag, "text");
  return asShown(text);
}

function mockApp() {
  const [arrived, files] = [[], []];
  let ids = 0;

  const server = mockServer(async ({ path, query, headers, bytes, json, request }) => {
    if (path === "/open-apis/auth/v3/tenant_access_token/internal") {
      if (json.app_id !== "cli_1" || json.app_secret !== "right") return { code: 10014, msg: "app secret invalid" };
      return { code: 0, msg: "ok", tenant_access_token: "t-1", expire: 7200 };
    }
    if (headers.authorization !== "Bearer t-1") return refusal(99991663, "Invalid access token for authorization.");

    if (path === "/open-apis/im/v1/chats") {
      if (query.page_token === "next") return ok({ items: [{ chat_id: "oc_2", name: "运维" }], has_more: false });
      return ok({ items: [{ chat_id: "oc_1", name: "General" }], has_more: true, page_token: "next" });
    }
    if (path === "/open-apis/im/v1/files") {
      const { file_type, file_name, file } = await fieldsOf(request);
      return file_type === "stream" ? ok({ file_key: `${files.push({ ...file, name: file_name }) - 1}` }) : undefined;
    }
    if (!/^\/open-apis\/im\/v1\/messages(\/om_\w+\/reply)?$/.test(path)) return undefined;
    if (bytes.length > 30_000) return refusal(230025, "The length of the message content reaches its limit");

    const content = JSON.parse(json.content);
    arrived.push(json.msg_type === "post" ? shownPost(content) : files[content.file_key]);
    return ok({ message_id: `om_${++ids}` });
  });

  const open = (secret = "right") =>
    feishuApp({ FEISHU_BASE_URL: server.url, FEISHU_APP_ID: "cli_1", FEISHU_APP_SECRET: secret });
  return Object.assign(server, { arrived, open });
}

Deno.test("a Feishu robot keeps the messenger contract", async (t) => {
  const arrived = [];
  await using server = mockServer(({ path, bytes, json: { timestamp, sign, msg_type, content } }) => {
    if (path !== "/open-apis/bot/v2/hook/id" || msg_type !== "post") return undefined;
    if (bytes.length > 20_000) return { code: 19036, msg: "The message exceeds the size limit" };

    const isSigned = sign === createHmac("sha256", `${timestamp}\nright`).update("").digest("base64");
    if (!isSigned || Math.abs(Date.now() / 1000 - timestamp) > 3600) return { code: 19021, msg: "sign match fail" };

    arrived.push(shownPost(content.post));
    return ok({});
  });
  const open = (secret = "right") =>
    feishuRobot({ FEISHU_WEBHOOK_URL: `${server.url}/open-apis/bot/v2/hook/id`, FEISHU_WEBHOOK_SECRET: secret });

  await messengerContract(t, {
    server,
    open,
    to: {},
    chatId: "webhook",
    hasIds: false,
    limit: 19_000,
    take: () => arrived.splice(0),
    isMessage: () => true,
    rateLimited: () => ({ code: 11232, msg: "frequency limited" }),
  });
});

Deno.test("a Feishu app keeps the messenger contract", async (t) => {
  await using server = mockApp();

  await messengerContract(t, {
    server,
    open: server.open,
    to: { chat: "oc_1" },
    limit: 29_000,
    maxFileBytes: 30 * 2 ** 20,
    take: () => server.arrived.splice(0),
    isMessage: ({ path }) => path.endsWith("/messages"),
    rateLimited: () =>
      refusal(99991400, "request trigger frequency limit", { status: 429, headers: { "x-ogw-ratelimit-reset": "0" } }),
  });
});

Deno.test("a Feishu app finds groups on any page, tells kinds of id apart, and replies in threads", async () => {
  await using server = mockApp();
  const app = server.open();

  async function routeOf(to, text = "Hello") {
    await app.send(to, { text, attachments: [] }, signal);
    const { path, query, json } = server.requests.at(-1);
    return [query.receive_id_type ?? path, json.receive_id ?? json.reply_in_thread];
  }

  assert.deepEqual(await app.chats(signal), [{ id: "oc_1", name: "General" }, { id: "oc_2", name: "运维" }]);
  assert.deepEqual(await routeOf({ chat: "#运维" }), ["chat_id", "oc_2"]);
  assert.deepEqual(await routeOf({ chat: "ou_1" }, '"\\'.repeat(5000)), ["open_id", "ou_1"]);
  assert.deepEqual(await routeOf({ chat: "name@example.com" }), ["email", "name@example.com"]);
  assert.deepEqual(await routeOf({ chat: "oc_1", thread: "om_9" }), ["/open-apis/im/v1/messages/om_9/reply", true]);
  await assert.rejects(routeOf({ chat: "#other" }), { code: "not_found" });
});
