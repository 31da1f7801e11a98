import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { join } from "node:path";
import { mockServer } from "../../support/stand_in.ts";
import { mp3, readWav } from "./audio.ts";
import { KEY, SERVICES } from "./services.ts";
import { speaking } from "./speaking.ts";

const TEXT = `She said: "a < b & $HOME", 你好 🙂.`;

/** Its audio is labelled #1, #2 and so on. */
function serve(service) {
  const server = mockServer((request) => {
    if (service.keyIn(request) !== KEY) return service.badKey();
    return service.answer(service.audio(request, `#${server.requests.length}`));
  });
  return server;
}

for (const [provider, service] of Object.entries(SERVICES)) {
  const { title, variable, base = "", cap } = service;

  Deno.test(`${title} keeps the contract of speech services`, async (t) => {
    await using server = serve(service);
    const variables = { [variable]: KEY, [`${provider.toUpperCase()}_BASE_URL`]: server.url + base };
    await using world = await speaking({ provider, speed: 3 }, variables);
    const { say, fails, workspace } = world;

    const step = (name, body) =>
      t.step(name, () => {
        server.requests.length = 0;
        server.override = undefined;
        return body();
      });

    await step("a bad key is named, and not shown", async () => {
      server.override = service.badKey;
      await fails("unavailable", new RegExp(`^(?!.*${KEY})${title} answered \\d+: .+ Check ${variable}`));
    });

    await step("too many requests", async () => {
      server.override = service.tooMany ?? (() => Response.json({ error: { message: "Slow down" } }, { status: 429 }));
      await fails("limit_exceeded", /Try again later\.$/);
    });

    await step("an empty answer", async () => {
      server.override = () => service.answer(Buffer.alloc(0));
      await fails("failed", new RegExp(`^${title} gave no audio`));
    });

    await step("a malformed answer", async () => {
      server.override = () => new Response("<html>Log in</html>", { headers: { "content-type": "audio/mpeg" } });
      await fails("failed", /is not as documented|is not MP3, WAV, Ogg or FLAC audio/);
      assert.deepEqual(world.written(), []);
    });

    await step("the request and the result", async () => {
      const { result, file } = await say(TEXT);
      const [{ method, path, query, json }] = server.requests;

      assert.deepEqual([method, path, query, json], ["POST", service.path, service.query ?? {}, service.json(TEXT)]);
      assert.match(world.written()[0], service.isWavOnly ? /^tts_\w+\.wav$/ : /^tts_\w+\.mp3$/);

      const file_path = join(workspace, world.written()[0]);
      const media_tag = `MEDIA:${file_path}`;
      assert.deepEqual(result, { success: true, file_path, media_tag, provider, voice_compatible: false });
      assert.deepEqual(
        service.isWavOnly ? readWav(file).data : file,
        service.isWavOnly ? Buffer.from("#1") : mp3("#1"),
      );
    });

    await step("long text is split to the cap, and gives one file", async () => {
      const sentence = `${"Word ".repeat(19)}end. `;
      const full = Math.floor((cap + 1) / sentence.length);
      const { file } = await say(sentence.repeat(2 * full + 1), "long/speech.WAV");

      assert.deepEqual(server.requests.map(service.textIn), [full, full, 1].map((n) => sentence.repeat(n).trim()));
      assert.deepEqual([readWav(file).rate, readWav(file).data.toString()], [24_000, "#1#2#3"]);
    });
  });
}

Deno.test("a provider without its key is unavailable, and says what to set", async () => {
  for (const [provider, { variable }] of Object.entries(SERVICES)) {
    await using server = mockServer(() => undefined);
    await using world = await speaking({ provider }, { [`${provider.toUpperCase()}_BASE_URL`]: server.url });
    await world.fails("unavailable", new RegExp(`^Set ${variable}`));
  }
});

Deno.test("ElevenLabs gets no SSML, and a voice stays in its place in the path", async () => {
  await using server = serve(SERVICES.elevenlabs);
  const elevenlabs = { voice_id: "../a?b", base_url: server.url };
  await using world = await speaking({ provider: "elevenlabs", elevenlabs }, { ELEVENLABS_API_KEY: KEY });

  await world.say('Wait <break time="3s" /> for 1 < 2.');
  const [{ path, json }] = server.requests;
  assert.deepEqual([path, json.text], ["/v1/text-to-speech/..%2Fa%3Fb", 'Wait ‹break time="3s" /> for 1 < 2.']);
});

Deno.test("MiniMax takes Hermes' whole endpoint for its base_url, and reports its other errors", async () => {
  await using server = mockServer(() => ({ base_resp: { status_code: 1008, status_msg: "insufficient balance" } }));
  const minimax = { base_url: `${server.url}/v1/t2a_v2`, group_id: "19" };
  await using world = await speaking({ provider: "minimax", minimax }, { MINIMAX_API_KEY: KEY });

  await world.fails("failed", "MiniMax answered 1008: insufficient balance.");
  assert.deepEqual(server.requests.map(({ path, query }) => [path, query]), [["/v1/t2a_v2", { GroupId: "19" }]]);
});

Deno.test("audio that Gemini cut short is a failure", async () => {
  const [candidate] = SERVICES.gemini.answer(Buffer.from("#1")).candidates;
  await using server = mockServer(() => ({ candidates: [{ ...candidate, finishReason: "MAX_TOKENS" }] }));
  await using world = await speaking({ provider: "gemini", gemini: { base_url: server.url } }, { GOOGLE_API_KEY: KEY });

  await world.fails("failed", "Gemini stopped with the reason MAX_TOKENS. Lower tts.gemini.max_text_length.");
});

Deno.test("Gemini's audio is PCM if it names no type", async () => {
  await using server = mockServer(() => ({
    candidates: [{ content: { parts: [{ inlineData: { data: btoa("#1") } }] } }],
  }));
  await using world = await speaking({ provider: "gemini", gemini: { base_url: server.url } }, { GOOGLE_API_KEY: KEY });

  assert.match(Buffer.from((await world.say("Hello.")).file).toString("latin1"), /^RIFF[^]+#1$/);
});

Deno.test("the Tool Gateway", async (t) => {
  await using own = serve(SERVICES.openai);
  await using gateway = mockServer(() => new Response(mp3("gateway")));

  const addresses = { OPENAI_BASE_URL: own.url, OPENAI_AUDIO_GATEWAY_URL: gateway.url };
  const loggedIn = { ...addresses, TOOL_GATEWAY_USER_TOKEN: "portal-token" };
  const withKey = { ...loggedIn, OPENAI_API_KEY: KEY };

  await t.step("serves openai when there is no key, with the one model that it has", async () => {
    await using world = await speaking({ provider: "openai", openai: { model: "tts-1-hd" } }, loggedIn);
    assert.deepEqual((await world.say("Hello.")).file, mp3("gateway"));

    const [{ path, headers, json }] = gateway.requests;
    const expected = ["/v1/audio/speech", "Bearer portal-token", "gpt-4o-mini-tts"];
    assert.deepEqual([path, headers.authorization, json.model], expected);

    gateway.override = () => new Response("Expired", { status: 401 });
    await world.fails("unavailable", /^The Tool Gateway answered 401: Expired\. Log in/);
    gateway.override = undefined;
  });

  await t.step("gives way to one's own key", async () => {
    await using world = await speaking({ provider: "openai" }, withKey);
    assert.deepEqual((await world.say("Hello.")).file, mp3("#1"));
  });

  await t.step("OpenAI's key goes to no other server, and a secret is not spoken", async () => {
    await using other = mockServer(() => new Response(mp3("other")));
    await using world = await speaking({ provider: "openai", openai: { base_url: other.url } }, withKey);
    await world.say(`It is ${KEY}`);

    const [{ headers, json }] = other.requests;
    assert.deepEqual([headers.authorization, json.input], [undefined, "It is [secret OPENAI_API_KEY]"]);
  });

  await t.step("is forced by use_gateway", async () => {
    await using world = await speaking({ use_gateway: true }, withKey);
    assert.deepEqual((await world.say("Hello.")).file, mp3("gateway"));

    await using loggedOut = await speaking({ use_gateway: true }, { ...addresses, OPENAI_API_KEY: KEY });
    await loggedOut.fails("unavailable", /^tts.use_gateway is set. Log in/);
  });

  await t.step("lends its token to no other server", async () => {
    await using world = await speaking({ provider: "openai", openai: { base_url: own.url } }, loggedIn);
    await world.fails("unavailable", /^OpenAI answered 401/);
    assert.equal(own.requests.at(-1).headers.authorization, undefined);
  });
});
