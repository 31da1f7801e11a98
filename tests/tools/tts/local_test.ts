import assert from "node:assert/strict";
import { join } from "node:path";
import { findProgram } from "../../support/programs.ts";
import { scratchFolder } from "../../support/runtime.ts";
import { mockServer } from "../../support/stand_in.ts";
import { readWav, streamedWav } from "./audio.ts";
import kittentts from "./python/kittentts.py" with { type: "text" };
import neutts from "./python/neutts.py" with { type: "text" };
import samples from "./python/samples.py" with { type: "text" };
import { speaking } from "./speaking.ts";

/** The path of an .onnx file, with its .onnx.json beside it. */
const PIPER_VOICE = Deno.env.get("PIPER_VOICE");

const SHORT = "--help is only text.";
const LONG = "The quick brown fox jumps over the lazy dog. Then it runs far away into the dark forest.";

async function assertSpeaks({ say }) {
  const [short, long] = [readWav((await say(SHORT)).file), readWav((await say(LONG)).file)];
  const loudness = (samples) => Math.sqrt(samples.reduce((sum, sample) => sum + sample ** 2, 0) / samples.length);

  assert.ok(short.seconds > 0.5 && short.seconds < 4, `${short.seconds} s`);
  assert.ok(long.seconds > 2 * short.seconds, `${long.seconds} s against ${short.seconds} s`);

  const third = long.samples.length / 3;
  for (const stretch of [short.samples, long.samples.subarray(0, third), long.samples.subarray(-third)]) {
    assert.ok(loudness(stretch) > 500, `The loudness is ${loudness(stretch)}.`);
  }
}

Deno.test("espeak-ng speaks as a command provider", { ignore: !findProgram("espeak-ng") }, async () => {
  const command = "espeak-ng -v {voice} -f {input_path} --stdout > {output_path}";
  const espeak = { type: "command", command, voice: "en-us", output_format: "wav", max_text_length: 50 };

  await using world = await speaking({ provider: "espeak", providers: { espeak } });
  await assertSpeaks(world);
});

Deno.test("Piper speaks", { ignore: !findProgram("piper") || !PIPER_VOICE }, async () => {
  await using world = await speaking({ provider: "piper", piper: { voice: PIPER_VOICE, noise_w_scale: 0 } });
  await assertSpeaks(world);
});

Deno.test("Piper's voice is downloaded once, and its settings are passed on", async () => {
  await using hub = mockServer(({ path }) => path.includes("amy") ? new Response(path) : undefined);
  await using folder = await scratchFolder({ sound: streamedWav("#1") });

  const program = join(folder.path, "piper");
  const script =
    `#!/bin/sh\ncp ${folder.path}/sound "$6"; { cat "$2" "$4"; shift 6; echo "$@"; } > ${folder.path}/seen`;
  await Deno.writeTextFile(program, script, { mode: 0o755 });

  const open = (piper) =>
    speaking({ provider: "piper", speed: 2, piper: { program, ...piper } }, { HF_ENDPOINT: hub.url }, {
      config: { security: { allow_private_urls: [hub.host] } },
    });

  await using world = await open({ voice: "en_US-amy-low", speaker_id: 0, normalize_audio: false });
  await world.say("Once.");
  await world.say("[[Twice]].");

  const model = "/rhasspy/piper-voices/resolve/main/en/en_US/amy/low/en_US-amy-low.onnx";
  assert.deepEqual(hub.requests.map(({ path }) => path), [`${model}.json`, model]);
  assert.equal(
    await Deno.readTextFile(join(folder.path, "seen")),
    `${model}[ [Twice]].--speaker=0 --length-scale=0.5 --no-normalize\n`,
  );

  for (
    const [settings, message] of [
      [{ voice: "en_US-nobody-low" }, /^The download of en_US-nobody-low.onnx.json was answered with 404/],
      [{ voice: "voices/mine.onnx" }, /^Piper's voice needs the file .*voices\/mine.onnx\. /],
      [{ program: "/nonexistent/piper" }, /^Piper was not found. Run `pip install piper-tts`/],
    ]
  ) {
    await using broken = await open(settings);
    await broken.fails("unavailable", message);
  }
});

Deno.test("the models that are Python packages", { ignore: !findProgram("python3") }, async (t) => {
  /** Through a Python of its own, since a PYTHONPATH in the tests' environment would win over one in `.env`. */
  async function speakingWith({ path }, tts, options) {
    const python = join(path, "python");
    await Deno.writeTextFile(python, `#!/bin/sh\nPYTHONPATH='${path}' exec python3 "$@"\n`, { mode: 0o755 });
    return await speaking({ ...tts, [tts.provider]: { ...tts[tts.provider], python } }, {}, options);
  }

  async function callsOf(tts, packages, homeFiles) {
    await using folder = await scratchFolder({ "samples.py": samples, ...packages });
    await using world = await speakingWith(folder, tts, { homeFiles });

    const { rate, samples: levels } = readWav((await world.say("--help me. 你好。")).file);
    assert.deepEqual([rate, ...levels], [24_000, 0, 16_384, -32_767, 0, 16_384, -32_767]);
    return (await Deno.readTextFile(join(folder.path, "calls"))).trim().split("\n").map((line) => JSON.parse(line));
  }

  await t.step("KittenTTS loads once for all parts", async () => {
    const tts = { provider: "kittentts", kittentts: { max_text_length: 10, speed: 1.5 } };

    assert.deepEqual(await callsOf(tts, { "kittentts.py": kittentts }), [
      ["load", "KittenML/kitten-tts-nano-0.8-int8"],
      ["--help me.", "Jasper", 1.5, true],
      ["你好。", "Jasper", 1.5, true],
    ]);
  });

  await t.step("NeuTTS imitates the reference", async () => {
    const tts = { provider: "neutts", neutts: { max_text_length: 10, ref_audio: "me.wav", ref_text: "me.txt" } };

    assert.deepEqual(await callsOf(tts, { "neutts.py": neutts }, { "me.wav": "my codes", "me.txt": "My words.\n" }), [
      ["load", "neuphonic/neutts-air-q4-gguf", "cpu", "cpu"],
      ["--help me.", "my codes", "My words."],
      ["你好。", "my codes", "My words."],
    ]);
  });

  await t.step("NeuTTS falls back on a sample of its package", async () => {
    const calls = await callsOf({ provider: "neutts", neutts: { max_text_length: 10, ref_audio: "" } }, {
      "neutts/__init__.py": neutts,
      "neutts/samples/emily.txt": "Her words.",
      "torch.py": "def load(path): return path.name",
    });
    assert.deepEqual(calls[1], ["--help me.", "emily.pt", "Her words."]);
  });

  await t.step("what is missing is named", async () => {
    await using folder = await scratchFolder({ "neutts.py": "import a_missing_package" });
    await using world = await speakingWith(folder, { provider: "neutts" });
    await world.fails("unavailable", /No module named 'a_missing_package'. Run `pip install 'neutts\[all\]'`/);

    await using halfSet = await speaking({ provider: "neutts", neutts: { ref_audio: ".env" } });
    await halfSet.fails("unavailable", /^tts.neutts.ref_text names no file/);
  });
});
