import assert from "node:assert/strict";
import { fastClock } from "../../support/fast_clock.ts";

const { signal } = new AbortController();

export const BINARY = Uint8Array.from({ length: 512 }, (_, at) => at % 256);

const BAD_KEY = "mistaken";

const MARKUP = `*a* _b_ \`c\` [d](e) <b>&amp;</b> \\ @all @everyone <!channel> <at user_id="all">x</at> 你好 👩‍👩‍👧`;

/**
 * What every messenger does. `platform` describes one, and its stand-in:
 *
 * - `server`: the `mockServer`, whose `override` this sets
 * - `open(key)`: a new messenger, by default with the right key
 * - `to`: a destination; `chatId`, what the receipt calls it, if not `to.chat`
 * - `limit`: the most ASCII letters in one message. The stand-in must refuse what is too long in the platform's unit.
 * - `take()`: what has arrived since the last call, as a reader would see it: `{ text }` or `{ name, bytes }` each
 * - `isMessage(request)`: whether a request posts text
 * - `tooFast()`: the platform's answer past its rate limit, asking for as short a wait as it can
 * - `maxFileBytes`: absent if it takes no files
 * - `hasIds`: `false` if it gives messages no ids
 */
export async function messengerContract(t, platform) {
  const { server, open, to, limit, take, isMessage, rateLimited, maxFileBytes, hasIds = true } = platform;

  const send = (text, attachments = [], messenger = open()) => messenger.send(to, { text, attachments }, signal);
  const texts = async () => (await take()).map(({ text }) => text);

  /** Answers the messages with these numbers, from 1, instead of the mock. */
  const answerInstead = (numbers, answer) => {
    const seen = { count: 0 };
    server.override = (request) => isMessage(request) && numbers.includes(++seen.count) ? answer() : undefined;
    return seen;
  };

  const step = (name, body) =>
    t.step(name, async () => {
      server.override = undefined;
      await take();
      await body();
    });

  await step("text arrives as it was written", async () => {
    const { chat_id, message_ids } = await send(MARKUP);

    assert.deepEqual([chat_id, message_ids.length], [platform.chatId ?? to.chat, hasIds ? 1 : 0]);
    assert.deepEqual(await texts(), [MARKUP]);
  });

  await step("text is split only past the limit, and nothing is lost", async () => {
    await send("a".repeat(limit));
    assert.deepEqual(await texts(), ["a".repeat(limit)]);

    const { message_ids } = await send("a".repeat(limit + 1));
    assert.deepEqual([await texts(), new Set(message_ids).size], [["a".repeat(limit), "a"], hasIds ? 2 : 0]);

    const wide = "汉😀<".repeat(Math.ceil(limit / 4) + 1);
    await send(wide);
    assert.equal((await texts()).join(""), wide);
  });

  await step("messages sent at once do not interleave", async () => {
    const messenger = open();
    await Promise.all([send("a".repeat(limit + 1), [], messenger), send("b", [], messenger)]);

    assert.match((await texts()).map((text) => text[0]).join(""), /^(aab|baa)$/);
  });

  await step("a file arrives whole, or is refused before anything is sent", async () => {
    const file = { name: "报告 1.bin", bytes: BINARY };
    if (maxFileBytes === undefined) {
      await assert.rejects(send("Here", [file]), { code: "invalid_arguments", message: /Nothing was sent/ });
      return assert.deepEqual(await take(), []);
    }

    await send("Here", [file]);
    assert.deepEqual(await take(), [{ text: "Here" }, file]);

    await send("", [file]);
    assert.deepEqual(await take(), [file]);

    const large = { name: "large.bin", bytes: new Uint8Array(maxFileBytes + 1) };
    await assert.rejects(send("Here", [large]), { code: "limit_exceeded", message: /large\.bin/ });
    assert.deepEqual(await take(), []);
  });

  await step("a short rate limit is sat out", async () => {
    using _clock = fastClock(20);
    answerInstead([1], rateLimited);
    await send("Hello");

    assert.deepEqual(await texts(), ["Hello"]);
  });

  await step("a lasting rate limit fails, and says what was delivered", async () => {
    using _clock = fastClock(20);
    answerInstead([2, 3, 4, 5, 6], rateLimited);

    await assert.rejects(send("a".repeat(limit + 1)), {
      code: "limit_exceeded",
      message: /1 of 2 parts was delivered/,
    });
    assert.deepEqual(await texts(), ["a".repeat(limit)]);
  });

  await step("a bad key is named, and not shown", async () => {
    const error = await send("Hello", [], open(BAD_KEY)).catch((error) => error);

    assert.equal(error.code, "unavailable");
    assert.match(error.message, /Check .*[A-Z]+_[A-Z]+/);
    assert.equal(error.message.includes(BAD_KEY), false);
  });

  await step("an empty, malformed or failed answer is an error, and nothing is sent again", async () => {
    for (const [body, status] of [["", 200], ["<html>", 200], ["{}", 200], ["", 500], ["", 502], ["<html>", 504]]) {
      const seen = answerInstead([1], () => new Response(body, { status }));

      await assert.rejects(send("Hello"), { code: status === 500 ? "failed" : "outcome_unknown" });
      assert.equal(seen.count, 1);
    }
  });

  await step("after a lost answer the outcome is unknown, and nothing is sent again", async () => {
    const seen = answerInstead([1], () => new Response("{", { headers: { "content-encoding": "gzip" } }));

    await assert.rejects(send("Hello"), { code: "outcome_unknown" });
    assert.equal(seen.count, 1);
  });

  server.override = undefined;
}
