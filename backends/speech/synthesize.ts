import { ToolError } from "../../runtime/lib/errors.ts";
import { findFfmpeg, transcode } from "./audio/ffmpeg.ts";
import { type Audio, identify } from "./audio/identify.ts";
import { joinAudio } from "./audio/join_audio.ts";
import { checkAudioSize } from "./audio/size_limit.ts";
import type { AudioFormat } from "./config.ts";
import type { Speaker, SpeechDeps } from "./speaker.ts";
import { splitText } from "./split_text.ts";

const GET_FFMPEG = "install ffmpeg, or set tts.ffmpeg";

interface Request {
  text: string;
  /** By default, whatever the provider gives. */
  format?: AudioFormat;
  signal: AbortSignal;
}

/** Speaks text of any length as one file, which is truly in the format asked for. */
export async function synthesize(speaker: Speaker, request: Request, deps: SpeechDeps): Promise<Audio> {
  const ffmpeg = findFfmpeg(deps);
  const { text, format = ffmpeg ? speaker.preferred : undefined, signal } = request;
  const parts = splitText(withoutControls(text), speaker.limits);

  if (parts.length === 0) throw new ToolError("invalid_arguments", "text: There is nothing in it to say.");
  if (format && !ffmpeg) checkCanGive(speaker, format, parts.length);

  const asked = format && speaker.formats.includes(format) ? format : speaker.formats[0];
  const clips = await collect(speaker, speaker.speak(parts, asked, signal));
  const wanted = format ?? clips[0]!.format;

  const joined = joinAudio(clips);
  if (joined?.format === wanted) return joined;
  if (ffmpeg) return await transcode(joined ? [joined] : clips, wanted, { ...deps, ffmpeg, signal });

  const problem = joined
    ? `${speaker.title} gave ${joined.format}, not ${wanted}. End output_path with .${joined.format}`
    : `${speaker.title} gave ${clips.length} parts that cannot be joined as they are. Give shorter text`;
  throw new ToolError("failed", `${problem}; or ${GET_FFMPEG}.`);
}

/** Refuses before anything is paid for. */
function checkCanGive({ title, formats }: Speaker, format: AudioFormat, parts: number): void {
  const usable = formats.filter((format) => parts === 1 || format !== "flac");
  if (usable.includes(format)) return;

  const problem = formats.includes(format) ? `${title} cannot give text this long as` : `${title} cannot give`;
  const hint = usable.length > 0 ? `End it with .${usable.join(" or .")}` : "Give shorter text";
  throw new ToolError("invalid_arguments", `output_path: ${problem} .${format}. ${hint}; or ${GET_FFMPEG}.`);
}

async function collect({ title }: Speaker, files: AsyncIterable<Uint8Array>): Promise<Audio[]> {
  const clips: Audio[] = [];
  let size = 0;

  for await (const bytes of files) {
    checkAudioSize(size += bytes.length);
    clips.push(identify(bytes, title));
  }
  return clips;
}

/** Nobody can say them, and XML cannot hold them. */
function withoutControls(text: string): string {
  return text.replace(/(?![\t\r\n])[\p{Cc}\p{Cs}\uFFFE\uFFFF]/gu, " ");
}
