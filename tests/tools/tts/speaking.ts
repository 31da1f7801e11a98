import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { testRuntime } from "../../support/runtime.ts";
import { dotenv, mockServer } from "../../support/stand_in.ts";

/** A runtime with this `tts` section and `.env`. It has no ffmpeg, and Edge is a mock even where it is not meant. */
export async function speaking(tts, variables = {}, { homeFiles, config, ...options } = {}) {
  await using stack = new AsyncDisposableStack();
  const EDGE_TTS_BASE_URL = stack.use(mockServer(() => undefined)).url;

  const world = stack.use(
    await testRuntime({
      toolsets: ["tts"],
      config: { ...config, tts: { ffmpeg: "/nonexistent/ffmpeg", ...tts } },
      homeFiles: { ...dotenv({ EDGE_TTS_BASE_URL, ...variables }), ...homeFiles },
      ...options,
    }),
  );
  const owned = stack.move();

  async function say(text, output_path, options) {
    const result = await world.call("text_to_speech", { text, output_path }, options);
    return { result, file: await readFile(result.file_path) };
  }

  return {
    ...world,
    say,
    fails: (code, message, text = "Hello.", path) => assert.rejects(say(text, path), { code, message }),
    written: () => Array.from(Deno.readDirSync(world.workspace), ({ name }) => name).sort(),
    [Symbol.asyncDispose]: () => owned.disposeAsync(),
  };
}
