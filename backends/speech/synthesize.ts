import { ToolError } from "../../runtime/lib/errors.ts";
import { type Audio, checkAudioSize, identify, joinAudio } from "./audio/audio.ts";
import { findFfmpeg, transcode } from "./audio/ffmpeg.ts";
import type { AudioFormat } from "./config.ts";
import type { Speaker, SpeechDeps, TextLimit } from "./speaker.ts";

const FFMPEG_HINT = "install ffmpeg, or set tts.ffmpeg";

interface Request {
  text: string;
  /** By default, whatever the provider gives. */
  format?: AudioFormat;
  signal: AbortSignal;
}

/** Speaks text of any length into one file, converting it to the requested format if necessary. */
export async function synthesize(speaker: Speaker, request: Request, deps: SpeechDeps): Promise<Audio> {
  const ffmpeg = findFfmpeg(deps);
  const { text, format = ffmpeg ? speaker.preferred : undefined, signal } = request;
  // Control characters cannot be spoken, and are not valid in XML.
  const withoutControls = text.replace(/(?![\t\r\n])[\p{Cc}\p{Cs}\uFFFE\uFFFF]/gu, " ");
  const parts = splitText(withoutControls, speaker.limits);

  if (parts.length === 0) throw new ToolError("invalid_arguments", "text: There is nothing in it to say.");
  if (format && !ffmpeg) checkFormat(speaker, format, parts.length);

  const asked = format && speaker.formats.includes(format) ? format : speaker.formats[0];
  const clips = await collect(speaker, speaker.speak(parts, asked, signal));
  const wanted = format ?? clips[0]!.format;

  const joined = joinAudio(clips);
  if (joined?.format === wanted) return joined;
  if (ffmpeg) return await transcode(joined ? [joined] : clips, wanted, { ...deps, ffmpeg, signal });

  const problem = joined
    ? `${speaker.title} gave ${joined.format}, not ${wanted}. End output_path with .${joined.format}`
    : `${speaker.title} gave ${clips.length} parts that cannot be joined as they are. Give shorter text`;
  throw new ToolError("failed", `${problem}; or ${FFMPEG_HINT}.`);
}

/** Rejects an impossible format before any request is paid for. */
function checkFormat({ title, formats }: Speaker, format: AudioFormat, parts: number): void {
  const usable = formats.filter((format) => parts === 1 || format !== "flac");
  if (usable.includes(format)) return;

  const problem = formats.includes(format) ? `${title} cannot give text this long as` : `${title} cannot give`;
  const hint = usable.length > 0 ? `End it with .${usable.join(" or .")}` : "Give shorter text";
  throw new ToolError("invalid_arguments", `output_path: ${problem} .${format}. ${hint}; or ${FFMPEG_HINT}.`);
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

/** A line end inside a paragraph, which may only be where the text was wrapped. */
const WRAP = /(?<!\n\r?)\r?\n(?!\r?\n)/g;

/**
 * Ways to split text, best first. Each keeps every character. The next one is used on a piece that is still too long.
 */
const CUTS: readonly ((text: string) => string[])[] = [
  (text) => segments(text, "sentence", text.replace(WRAP, (end) => " ".repeat(end.length))),
  (text) => text.split(/(?<=\n|[,;:.] |[，；：、])/),
  (text) => text.split(/(?<= )/),
  (text) => segments(text, "word"),
  (text) => segments(text, "grapheme"),
  (text) => Array.from(text),
];

/** Cuts text into few parts that each keep within all the limits, at sentence ends wherever it can. */
function splitText(text: string, limits: readonly TextLimit[]): string[] {
  const parts: string[] = [];
  let part = "";
  let room = limits.map(({ max }) => max);

  for (const piece of pieces(text, limits, 0)) {
    if (limits.some(({ sizeOf }, at) => sizeOf(piece.trimEnd()) > room[at]!)) {
      parts.push(part);
      part = "";
      room = limits.map(({ max }) => max);
    }
    part += piece;
    room = limits.map(({ sizeOf }, at) => room[at]! - sizeOf(piece));
  }

  // Providers fail on a part with nothing to say, such as a closing quotation mark that did not fit.
  const trimmed = [...parts, part].map((part) => part.trim()).filter(Boolean);
  const spoken = trimmed.filter((part) => /[\p{L}\p{N}\p{S}]/u.test(part));
  return spoken.length > 0 ? spoken : trimmed.slice(0, 1);
}

function pieces(text: string, limits: readonly TextLimit[], level: number): string[] {
  const cut = CUTS[level];
  if (!cut || limits.every(({ max, sizeOf }) => sizeOf(text.trimEnd()) <= max)) return [text];

  return cut(text).flatMap((piece) => pieces(piece, limits, level + 1));
}

/** Splits `text` at the boundaries found in `model`, which must have the same length. */
function segments(text: string, granularity: Intl.SegmenterOptions["granularity"], model = text): string[] {
  const found = new Intl.Segmenter("en", { granularity }).segment(model);
  return Array.from(found, ({ index, segment }) => text.slice(index, index + segment.length));
}
