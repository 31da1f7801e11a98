import { mockServer } from "./stand_in.ts";

export const TELEGRAM_TOKEN = "123456:stand-in-token";

/** An error response of the Bot API. */
export function telegramError(status, description, parameters) {
  return Response.json({ ok: false, error_code: status, description, parameters }, { status });
}

/**
 * A mock for the Bot API. `messages` has the parameters of each message that it took, with a file as `{ name,
 * bytes }`. `methods` adds others, each a function from parameters and the request to a result or a `Response`.
 * While `answersAfter` is a promise, a message is taken at once, and answered only once that has resolved.
 */
export function mockTelegram(methods = {}) {
  const messages = [];
  let lastId = 0;

  const accept = async (message) => {
    if (!/^(-?\d+|@\w+)$/.test(message.chat_id)) return telegramError(400, "Bad Request: chat not found");

    messages.push(message);
    const message_id = ++lastId;
    await server.answersAfter;
    return { message_id, date: 0, chat: { id: Number(message.chat_id) || -100 }, text: message.text };
  };

  const all = {
    sendMessage(message) {
      if (!message.text?.trim()) return telegramError(400, "Bad Request: message text is empty");
      return message.text.length > 4096 ? telegramError(400, "Bad Request: message is too long") : accept(message);
    },
    sendDocument: accept,
    sendVoice: accept,
    ...methods,
  };

  const server = mockServer(async ({ path, json, request }) => {
    const [, bot, method] = path.split("/");
    if (bot !== `bot${TELEGRAM_TOKEN}`) return telegramError(401, "Unauthorized");
    if (!all[method]) return telegramError(404, "Not Found");

    const result = await all[method](json ?? await fieldsOf(request), request);
    return result instanceof Response ? result : { ok: true, result };
  });

  return Object.assign(server, {
    messages,
    env: { TELEGRAM_BOT_TOKEN: TELEGRAM_TOKEN, TELEGRAM_BASE_URL: server.url },
  });
}

/** A multipart form, with each file as `{ name, bytes }`. */
export async function fieldsOf(request) {
  const fields = {};

  for (const [field, value] of await request.formData()) {
    fields[field] = value instanceof File ? { name: value.name, bytes: await value.bytes() } : value;
  }
  return fields;
}
