import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { join } from "node:path";
import { approver } from "../../support/approver.ts";
import { scratchFolder } from "../../support/runtime.ts";
import { mockServer } from "../../support/stand_in.ts";
import { audioIn, mp3, mp3Frame, opus, readOgg } from "./audio.ts";
import { speaking } from "./speaking.ts";

const THREE_PARTS = "This is the first. This is the second. And the third.";

Deno.test("text_to_speech", async (t) => {
  await using server = mockServer(({ json }) =>
    new Response(audioIn(json.response_format, `#${server.requests.length}`))
  );
  await using outside = await scratchFolder();

  const { approve, asked } = approver("deny", "once");
  const tts = { provider: "openai", openai: { base_url: server.url, max_text_length: 20 } };
  await using world = await speaking(tts, {}, { approve });
  const { say, fails } = world;

  const step = (name, body) =>
    t.step(name, () => {
      Object.assign(server, { requests: [], override: undefined });
      return body();
    });

  async function partsOf(text) {
    server.requests = [];
    await say(text, "parts.mp3");
    return server.requests.map(({ json }) => json.input);
  }

  await step("a part that fails leaves no file", async () => {
    server.override = () => server.requests.length === 2 ? new Response("Down", { status: 500 }) : undefined;
    await fails("failed", "OpenAI answered 500: Down.", THREE_PARTS, "a.mp3");
    assert.deepEqual(world.written(), []);
  });

  await step("calls at one moment get a name each", async () => {
    await Promise.all([say("One."), say("Two.", ""), say("Three.", null)]);
    assert.equal(world.written().length, 3);
  });

  await step("splits at sentence ends", async () => {
    assert.deepEqual(await partsOf("Pi is 3.14. Is it? Yes, it is!"), ["Pi is 3.14. Is it?", "Yes, it is!"]);
    assert.deepEqual(await partsOf("Stop. This line was\nwrapped."), ["Stop. This line was", "wrapped."]);
    assert.deepEqual(await partsOf("Stop. It was\nwrapped so."), ["Stop.", "It was\nwrapped so."]);
    assert.deepEqual(
      await partsOf("他说：“今天天气很好。”我们去公园散步，好不好？好！"),
      ["他说：“今天天气很好。”", "我们去公园散步，好不好？好！"],
    );
  });

  await step("splits a long sentence at clauses and words, and never inside a character", async () => {
    assert.deepEqual(await partsOf("First of all, we go on and on"), ["First of all,", "we go on and on"]);
    assert.deepEqual(await partsOf("x".repeat(45)), ["x".repeat(20), "x".repeat(20), "xxxxx"]);

    const family = "👨‍👩‍👧";
    assert.deepEqual(await partsOf(family.repeat(3)), [family.repeat(2), family]);
    assert.deepEqual(await partsOf(`a${"𠀀".repeat(10)}`), [`a${"𠀀".repeat(9)}`, "𠀀"]);
  });

  await step("sends no part that has nothing to say", async () => {
    assert.deepEqual(await partsOf(`One.${" ".repeat(50)}\n\n${"-".repeat(20)}\n\nTwo.`), ["One.", "Two."]);
  });

  await step("joins MP3 without the parts' tags and indexes", async () => {
    assert.deepEqual((await say(THREE_PARTS)).file, Buffer.concat(["#1", "#2", "#3"].map(mp3Frame)));
  });

  await step("joins Opus into one stream, which is a voice message", async () => {
    server.override = () => new Response(opus(`#${server.requests.length}`, server.requests.length));
    const { result, file } = await say(THREE_PARTS, "voice.ogg");

    assert.deepEqual(readOgg(file), [[2, 0, 1, 0], [0, 0, 1, 1], [0, 1920, 1, 2], [0, 3840, 1, 3], [4, 5760, 1, 4]]);
    assert.equal(result.voice_compatible, true);
    assert.equal(result.media_tag, `[[audio_as_voice]]\nMEDIA:${join(world.workspace, "voice.ogg")}`);
  });

  await step("gives FLAC only in one part", async () => {
    await fails("invalid_arguments", /cannot give text this long as .flac. End it with .mp3/, THREE_PARTS, "a.flac");
    assert.equal((await say("Short.", "a.flac")).file.toString(), "fLaC#1");
  });

  await step("a server that ignores the format makes no mislabelled file", async () => {
    server.override = () => new Response(mp3("#1"));
    await fails("failed", /^OpenAI gave mp3, not wav. End output_path with .mp3/, "Hello.", "a.wav");
    assert.ok(!world.written().includes("a.wav"));
  });

  await step("bad arguments reach no provider", async () => {
    await fails("invalid_arguments", /text: The text is blank/, " \n");
    await fails("invalid_arguments", /text: There is nothing in it to say/, "\0\x07");
    await fails("invalid_arguments", /text/, "a".repeat(100_001));
    await fails("invalid_arguments", /output_path: Must end with .mp3, .wav, .ogg, .flac/, "Hello.", "notes.txt");
    assert.deepEqual(server.requests, []);
  });

  await step("a path outside the workspace needs approval", async () => {
    const path = join(outside.path, "a.mp3");
    await fails("denied", /./, "Hello.", path);
    assert.deepEqual(server.requests, []);

    assert.deepEqual((await say("Hello.", path)).file, mp3("#1"));
    assert.equal(asked.length, 2);
  });
});

Deno.test("Hermes' own tts section loads", async () => {
  const section = `
tts:
  provider: Piper-EN
  speed: 1.0
  use_gateway: false
  edge: { voice: en-US-AriaNeural }
  elevenlabs: { voice_id: pNInz6obpgDQGcFmaJgB, model_id: eleven_multilingual_v2 }
  openai: { model: gpt-4o-mini-tts, voice: alloy, base_url: "" }
  gemini: { model: gemini-2.5-flash-preview-tts, voice: Kore, audio_tags: false }
  xai: { voice_id: eve, language: en, speed: 1.0, optimize_streaming_latency: 0, sample_rate: 24000, bit_rate: 128000 }
  mistral: { model: voxtral-mini-tts-2603, voice_id: c69964a6-ab8b-4f8a-9465-ec0925096ec8 }
  minimax: { model: speech-2.8-hd, voice_id: English_Graceful_Lady, speed: 1, vol: 1, pitch: 0 }
  kittentts: { model: KittenML/kitten-tts-nano-0.8-int8, voice: Jasper, speed: 1.0, clean_text: true }
  neutts: { ref_audio: "", ref_text: "", model: neuphonic/neutts-air-q4-gguf, device: cpu }
  piper: { voice: en_US-lessac-medium }
  deepinfra: { model: "", voice: default }
  providers:
    other: { type: command, command: "true", output_format: wav, timeout: 180, voice_compatible: true }
  piper-en:
    command: "echo {voice} >&2; exit 3"
    voice: 7
`;
  await using world = await speaking({}, {}, { homeFiles: { "config.yaml": section } });

  await world.fails("failed", 'The speech command "piper-en" exited with 3. 7');
  const ignored = world.notices.map(({ message }) => /tts[\w.]+(?=: Unknown key, ignored)/.exec(message)?.[0]);
  assert.deepEqual(ignored.sort(), ["tts.deepinfra", "tts.gemini.audio_tags"]);
});

Deno.test("an unknown provider is no reason to send the text to another", async () => {
  await using world = await speaking({ provider: "deepinfra" });
  await world.fails("unavailable", /^There is no speech provider "deepinfra". Set tts.provider to one of edge, /);
});
