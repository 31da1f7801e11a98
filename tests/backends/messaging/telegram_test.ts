import assert from "node:assert/strict";
import { telegramMessenger } from "../../../backends/messaging/telegram/messenger.ts";
import { mockTelegram, telegramError } from "../../support/telegram.ts";
import { messengerContract } from "./messenger_contract.ts";

const { signal } = new AbortController();

Deno.test("Telegram keeps the messenger contract", async (t) => {
  await using server = mockTelegram();

  await messengerContract(t, {
    server,
    open: (TELEGRAM_BOT_TOKEN = server.env.TELEGRAM_BOT_TOKEN) =>
      telegramMessenger({ ...server.env, TELEGRAM_BOT_TOKEN }),
    to: { chat: "42" },
    limit: 4096,
    maxFileBytes: 50 * 2 ** 20,
    take: () => server.messages.splice(0).map(({ text, document }) => document ?? { text }),
    isMessage: ({ path }) => path.endsWith("/sendMessage"),
    rateLimited: () => telegramError(429, "Too Many Requests: retry after 0", { retry_after: 0 }),
  });
});

Deno.test("Telegram gets plain text in the right topic, and Opus as a voice message", async () => {
  await using server = mockTelegram();
  const messenger = telegramMessenger(server.env);
  const voice = { name: "a.ogg", bytes: new TextEncoder().encode(`${"OggS".padEnd(28)}OpusHead`) };

  await messenger.send({ chat: "-100", thread: "7" }, { text: "*a*", attachments: [voice] }, signal);
  await messenger.send({ chat: "#news", thread: "1" }, { text: "b", attachments: [] }, signal);

  assert.deepEqual(server.messages, [
    { chat_id: "-100", message_thread_id: 7, text: "*a*" },
    { chat_id: "-100", message_thread_id: "7", voice },
    { chat_id: "@news", text: "b" },
  ]);
});
