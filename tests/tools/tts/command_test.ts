import assert from "node:assert/strict";
import { join } from "node:path";
import { exists } from "../../support/approver.ts";
import { eventually, isRunning } from "../../support/processes.ts";
import { scratchFolder } from "../../support/runtime.ts";
import { mp3, opus, readWav, streamedWav } from "./audio.ts";
import { speaking } from "./speaking.ts";

function commanding(settings, variables, tts) {
  return speaking({ ...tts, provider: "mine", providers: { mine: { type: "command", ...settings } } }, variables);
}

Deno.test("a command gets its values whole in any quoting, the text as a file, and no secrets", async () => {
  await using folder = await scratchFolder({ "sound": streamedWav("#1") });
  const voice = `it's  "odd" $(echo no) \`echo no\` * \\ {model};`;
  const text = "--help; $(echo no) 'a' {voice}";

  const command = `# It's a comment.
    printf '%s\\n' {voice} "{voice}" '{voice}' "$(printf %s {voice})" "$(printf %s '{voice}')" \\
      "'{voice}'" \\'{{voice}} {model} '{{x}}' {speed} {format} "\${voice}$OPENAI_API_KEY" "$SHARED_KEY" > "$OUT/seen"
    sh -c 'cat "{text_path}"' >> "$OUT/seen"; cp "$OUT/sound" '{output_path}'`;

  const settings = { command, voice, output_format: "wav", env_passthrough: ["OUT", "SHARED_KEY"] };
  const variables = { OUT: folder.path, OPENAI_API_KEY: "private-key", SHARED_KEY: "shared-key" };
  await using world = await commanding(settings, variables, { speed: 1.5 });

  const { result, file } = await world.say(text, "$(echo no) it's.wav");
  assert.deepEqual([result.provider, readWav(file).data.toString()], ["mine", "#1"]);
  assert.deepEqual(world.written(), ["$(echo no) it's.wav"]);

  assert.deepEqual(
    (await Deno.readTextFile(join(folder.path, "seen"))).split("\n"),
    [...Array(5).fill(voice), `'${voice}'`, `'${voice}`, "", "{x}", "1.5", "wav", "", "shared-key", text],
  );
});

Deno.test("a command that goes wrong", async (t) => {
  await using folder = await scratchFolder({ "sound": streamedWav("#1") });
  const note = join(folder.path, "note");

  // The text is the script here, so that one command serves every step.
  const settings = { command: "out={output_path}; . {input_path}" };
  await using world = await commanding(settings, { MY_TOKEN: "private-token" });
  const { say, fails } = world;

  const linger = `sleep 60 & echo $! "$PWD" > ${note}.new; mv ${note}.new ${note}`;

  async function assertNothingLeft() {
    const [pid, bench] = (await Deno.readTextFile(note)).trim().split(" ");
    await eventually(async () => !await isRunning(Number(pid)), "the child is gone");
    await eventually(async () => !await exists(bench), "its folder is gone");
    await Deno.remove(note);
  }

  await t.step("is quoted, without secrets", async () => {
    const message = 'The speech command "mine" exited with 2. No [secret MY_TOKEN]';
    await fails("failed", message, "echo No private-token >&2; exit 2");
    await fails("unavailable", /exited with 127.*no-such-program/s, "no-such-program");
  });

  await t.step("must write audio", async () => {
    await fails("failed", /ended without writing its audio file/, "true");
    await fails("failed", /gave no audio/, "touch $out");
    await fails("failed", /is not MP3, WAV, Ogg or FLAC/, "echo Oops > $out");
    await fails("limit_exceeded", /larger than 45 MiB/, "dd if=/dev/null of=$out bs=1048576 seek=46");
  });

  await t.step("names a new file for what it wrote, and leaves no child", async () => {
    assert.match((await say(`${linger}; cp ${folder.path}/sound $out`)).result.file_path, /\.wav$/);
    await assertNothingLeft();
  });

  await t.step("is ended at its timeout", async () => {
    await using brief = await commanding({ ...settings, timeout: 2 });
    await brief.fails("timeout", /did not finish in 2 s. Raise tts.providers.mine.timeout/, `${linger}; wait`);
    await assertNothingLeft();
  });

  await t.step("is ended when the caller gives up", async () => {
    const caller = new AbortController();
    const refused = assert.rejects(say(`${linger}; wait`, undefined, { signal: caller.signal }));

    await eventually(() => exists(note), "the command runs");
    caller.abort();
    await refused;
    await assertNothingLeft();
  });
});

Deno.test("ffmpeg makes the formats that a provider cannot give", async () => {
  await using folder = await scratchFolder({
    sound: streamedWav("#1"),
    "joined.mp3": mp3("a"),
    "joined.ogg": opus("b"),
  });
  const ffmpeg = join(folder.path, "ffmpeg");
  const script = `#!/bin/sh\nfor last; do :; done; cp 0.wav ${folder.path}/given; cp ${folder.path}/$last .`;
  await Deno.writeTextFile(ffmpeg, script, { mode: 0o755 });

  const command = `cp ${folder.path}/sound {output_path}`;
  await using world = await commanding({ command, format: "wav", voice_compatible: true, max_text_length: 5 }, {}, {
    ffmpeg,
  });

  assert.deepEqual((await world.say("One. Two.", "a.mp3")).file, mp3("a"));
  assert.match(await Deno.readTextFile(join(folder.path, "given")), /#1#1$/);

  const { result, file } = await world.say("One.");
  assert.deepEqual([file, result.voice_compatible, result.file_path.slice(-4)], [opus("b"), true, ".ogg"]);
});
