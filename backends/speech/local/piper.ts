import { findProgram } from "../../../runtime/process/find_program.ts";
import { characters, type OpenSpeaker, partByPart } from "../speaker.ts";
import { piperVoice } from "./piper_voice.ts";
import { DEFAULT_TIMEOUT_SECONDS, TempWorkdir } from "./temp_workdir.ts";

export const piper: OpenSpeaker = (deps) => {
  const { config: { piper: settings = {}, speed }, env } = deps;
  const program = settings.program || "piper";

  const numbers = {
    "--speaker": settings.speaker_id,
    "--length-scale": settings.length_scale ?? (speed && 1 / speed),
    "--noise-scale": settings.noise_scale,
    "--noise-w-scale": settings.noise_w_scale,
    "--volume": settings.volume,
  };
  const options = Object.entries(numbers).flatMap(([name, value]) => value === undefined ? [] : `${name}=${value}`);
  if (settings.use_cuda) options.push("--cuda");
  if (settings.normalize_audio === false) options.push("--no-normalize");

  return {
    title: "Piper",
    formats: ["wav"],
    limits: [characters(settings.max_text_length || 5000)],

    speak: partByPart(async (text, _format, signal) => {
      const model = await piperVoice(deps, signal);
      await using bench = await TempWorkdir.open("Piper", deps);

      // Piper would take what stands in [[ ]] for phonemes.
      const input = await bench.write("input.txt", text.replace(/\[(?=\[)/g, "[ "));
      const args = ["--model", model, "--input-file", input, "--output-file", "output.wav", ...options];

      await bench.run(findProgram(program, env) ?? program, args, {
        timeoutSeconds: settings.timeout ?? DEFAULT_TIMEOUT_SECONDS,
        hint: "Raise tts.piper.timeout.",
        variables: { PYTHONUTF8: "1" },
        signal,
      });
      return await bench.readAudio("output.wav");
    }),
  };
};
