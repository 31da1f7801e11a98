import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { writeAtomically } from "../../../runtime/lib/fs.ts";
import { MIB } from "../../../runtime/lib/limits.ts";
import { findProgram } from "../../../runtime/process/find_program.ts";
import { guardedFetch } from "../../http/guarded_fetch.ts";
import { characters, hostPath, type OpenSpeaker, partByPart, type SpeechDeps } from "../speaker.ts";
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
      await using workdir = await TempWorkdir.open("Piper", deps);

      // Piper would read text in [[ ]] as phonemes.
      const input = await workdir.write("input.txt", text.replace(/\[(?=\[)/g, "[ "));
      const args = ["--model", model, "--input-file", input, "--output-file", "output.wav", ...options];

      await workdir.run(findProgram(program, env) ?? program, args, {
        timeoutSeconds: settings.timeout ?? DEFAULT_TIMEOUT_SECONDS,
        hint: "Raise tts.piper.timeout.",
        variables: { PYTHONUTF8: "1" },
        signal,
      });
      return await workdir.readAudio("output.wav");
    }),
  };
};

const VOICE_NAME = /^([a-z]+)_([A-Z]+)-([\p{L}\w]+)-(\w+)$/u;

const MAX_VOICE_BYTES = 256 * MIB;
const DOWNLOAD_SECONDS = 600;

const ADVICE = "Set tts.piper.voice to an .onnx file, or to the name of one of Piper's voices.";

/** The path of the voice's model. A voice that is given by name is downloaded on first use. */
async function piperVoice(deps: SpeechDeps, signal: AbortSignal): Promise<string> {
  const { voice: given, voices_dir } = deps.config.piper ?? {};
  const voice = given || "en_US-lessac-medium";

  const folder = hostPath(voices_dir || "cache/piper-voices", deps);
  const model = voice.endsWith(".onnx") ? hostPath(voice, deps) : join(folder, `${voice}.onnx`);
  const missing = [`${model}.json`, model].filter((path) => !existsSync(path));
  if (missing.length === 0) return model;

  const [, language, region, speaker, quality] = VOICE_NAME.exec(voice) ?? [];
  if (!language) throw new ToolError("unavailable", `Piper's voice needs the file ${missing.at(-1)}. ${ADVICE}`);

  const hub = (deps.env.HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, "");
  const source = `${hub}/rhasspy/piper-voices/resolve/main/${language}/${language}_${region}/${speaker}/${quality}`;

  deps.notify({ level: "progress", message: `Downloading Piper's voice ${voice} to ${folder}` });
  for (const path of missing) await download(`${source}/${basename(path)}`, path, deps, signal);
  return model;
}

async function download(url: string, path: string, { guard }: SpeechDeps, signal: AbortSignal): Promise<void> {
  const limits = { maxBytes: MAX_VOICE_BYTES, timeoutSeconds: DOWNLOAD_SECONDS };
  const { status, bytes } = await guardedFetch(guard, { url, ...limits, signal });

  if (status !== 200) {
    throw new ToolError("unavailable", `The download of ${basename(path)} was answered with ${status}. ${ADVICE}`);
  }

  await Deno.mkdir(dirname(path), { recursive: true });
  await writeAtomically(path, [bytes], { newFileMode: 0o666 });
}
