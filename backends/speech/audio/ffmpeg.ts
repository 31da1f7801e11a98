import { findProgram } from "../../../runtime/process/find_program.ts";
import type { AudioFormat } from "../config.ts";
import { TempWorkdir } from "../local/temp_workdir.ts";
import type { SpeechDeps } from "../speaker.ts";
import { type Audio, identify } from "./audio.ts";

const TIMEOUT_SECONDS = 300;

const ENCODING: Readonly<Record<AudioFormat, string[]>> = {
  mp3: ["-b:a", "96k"],
  wav: [],
  ogg: ["-c:a", "libopus", "-ac", "1", "-b:a", "64k"],
  flac: [],
};

export function findFfmpeg({ config, env }: SpeechDeps): string | undefined {
  return findProgram(config.ffmpeg || "ffmpeg", env);
}

/** Decodes the clips, and encodes them one after another as one file. */
export async function transcode(
  clips: readonly Audio[],
  format: AudioFormat,
  { ffmpeg, signal, ...deps }: SpeechDeps & { ffmpeg: string; signal: AbortSignal },
): Promise<Audio> {
  await using workdir = await TempWorkdir.open("ffmpeg", deps);
  const output = `joined.${format}`;

  // Each input's format is given, so that ffmpeg cannot interpret a provider's bytes as a playlist.
  const inputs: string[] = [];
  for (const [index, clip] of clips.entries()) {
    inputs.push("-f", clip.format, "-i", await workdir.write(`${index}.${clip.format}`, clip.bytes));
  }

  const joining = ["-filter_complex", `concat=n=${clips.length}:v=0:a=1`];
  const args = ["-nostdin", "-loglevel", "error", ...inputs, ...joining, ...ENCODING[format], output];
  await workdir.run(ffmpeg, args, { timeoutSeconds: TIMEOUT_SECONDS, hint: "Give shorter text.", signal });

  return identify(await workdir.readAudio(output), "ffmpeg");
}
