import assert from "node:assert/strict";
import { slackMessenger } from "../../../backends/messaging/slack/messenger.ts";
import { MIB } from "../../../runtime/lib/limits.ts";
import { apiError, mockSlack, rateLimited, tsOf } from "../../support/slack.ts";
import { BINARY, messengerContract } from "./messenger_contract.ts";

const { signal } = new AbortController();

const FILE = { name: "a.bin", bytes: BINARY };

Deno.test("Slack keeps the contract of messengers", async (t) => {
  await using server = mockSlack();

  await messengerContract(t, {
    server,
    open: (SLACK_BOT_TOKEN = server.env.SLACK_BOT_TOKEN) => slackMessenger({ ...server.env, SLACK_BOT_TOKEN }),
    to: { chat: "C000" },
    limit: 4000,
    maxFileBytes: 1024 * MIB,
    take: () =>
      server.state.posts.splice(0).map(({ file, text, mrkdwn, parse, link_names }) => {
        if (file) return file;

        assert.deepEqual([mrkdwn, parse, link_names], ["false", "none", "false"]);
        assert.doesNotMatch(text, /[<>]/);
        return { text: text.replace(/&(lt|gt|amp);/g, (_, name) => ({ lt: "<", gt: ">", amp: "&" })[name]) };
      }),
    isMessage: ({ path }) => path.endsWith("/chat.postMessage"),
    rateLimited,
  });
});

Deno.test("the Slack messenger", async (t) => {
  await using server = mockSlack();
  const send = (to, attachments = []) => slackMessenger(server.env).send(to, { text: "Hello", attachments }, signal);
  const take = () => server.state.posts.splice(0).map(({ channel, thread_ts }) => [channel, thread_ts]);

  await t.step("lists channels across pages, and finds one by name", async () => {
    const chats = await slackMessenger(server.env).chats(signal);
    assert.deepEqual([chats.length, chats.at(-1)], [130, { id: "C999", name: "#secret" }]);

    assert.equal((await send({ chat: "#Secret" })).chat_id, "C999");
    await assert.rejects(send({ chat: "#genera" }), { code: "not_found", message: /nearest are: #general/ });
    assert.deepEqual(take(), [["C999", undefined]]);
  });

  await t.step("puts text and files in a thread, and gives the upload no token", async () => {
    await send({ chat: "C000", thread: tsOf(0) }, [FILE]);
    await assert.rejects(send({ chat: "C000", thread: "17" }), { code: "invalid_arguments" });

    assert.deepEqual(take(), [["C000", tsOf(0)], ["C000", tsOf(0)]]);
    assert.equal(server.requests.find(({ path }) => path.startsWith("/upload/")).headers.authorization, undefined);
  });

  await t.step("writes to a user", async () => {
    assert.equal((await send({ chat: "U100" })).chat_id, "D001");
    assert.equal((await send({ chat: "U100" }, [FILE])).chat_id, "D001");
    assert.equal(take().length, 3);
  });

  await t.step("sends nothing if a file cannot be uploaded", async () => {
    server.override = ({ path }) => path.startsWith("/upload/") ? new Response("", { status: 500 }) : undefined;
    await assert.rejects(send({ chat: "C000" }, [FILE]), /did not take a\.bin\. It answered 500/);

    await using other = mockSlack();
    server.override = () => ({ ok: true, upload_url: `${other.url}/upload/v1/F1`, file_id: "F1" });
    await assert.rejects(send({ chat: "C000" }, [FILE]), /an address for the upload that is not public/);

    server.override = undefined;
    server.state.lacks = ["files:write"];
    await assert.rejects(send({ chat: "C000" }, [FILE]), { code: "unavailable", message: /the scope files:write/ });
    assert.deepEqual([take(), other.requests], [[], []]);
  });

  await t.step("does not call a message lost when Slack failed midway", async () => {
    server.override = () => apiError("internal_error");

    await assert.rejects(send({ chat: "C000" }), { code: "outcome_unknown" });
  });
});
