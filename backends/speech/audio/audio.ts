import { Buffer } from "node:buffer";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { MIB } from "../../../runtime/lib/limits.ts";
import type { AudioFormat } from "../config.ts";
import { joinMp3, startsWithFrame, withoutTags } from "./mp3.ts";
import { isOpus, joinOpus } from "./opus.ts";
import { joinWav, readWav } from "./wav.ts";

export interface Audio {
  format: AudioFormat;
  bytes: Buffer;
  /** Ogg Opus is what messengers play as a voice message. */
  isOpus: boolean;
}

/** Tells a file's format by its bytes, as neither a name nor a Content-Type is to be trusted. `maker` is for errors. */
export function identify(file: Uint8Array, maker: string): Audio {
  const bytes = Buffer.from(file.buffer, file.byteOffset, file.length);
  const format = formatOf(bytes);

  if (bytes.length === 0 || (format === "wav" && readWav(bytes)?.samples.length === 0)) {
    throw new ToolError(
      "failed",
      `${maker} gave no audio. Check that its voice exists and speaks the text's language.`,
    );
  }
  if (!format) throw new ToolError("failed", `What ${maker} gave is not MP3, WAV, Ogg or FLAC audio.`);

  return { format, bytes, isOpus: format === "ogg" && isOpus(bytes) };
}

function formatOf(bytes: Buffer): AudioFormat | undefined {
  const magic = bytes.toString("latin1", 0, 4);

  if (magic === "OggS") return "ogg";
  if (magic === "fLaC") return "flac";
  if (readWav(bytes)) return "wav";
  return startsWithFrame(withoutTags(bytes)) ? "mp3" : undefined;
}

/** The clips as one file, or `undefined` if that would take decoding them. */
export function joinAudio(clips: readonly Audio[]): Audio | undefined {
  const [first] = clips;
  if (!first || clips.some(({ format, isOpus }) => format !== first.format || isOpus !== first.isOpus)) {
    return undefined;
  }

  const bytes = join(first, clips.map(({ bytes }) => bytes));
  return bytes && { ...first, bytes };
}

function join({ format, isOpus }: Audio, files: Buffer[]): Buffer | undefined {
  // Even a lone WAV file is rewritten, as one that was streamed has no true length in its header.
  if (format === "wav") return joinWav(files);
  if (files.length === 1) return files[0];

  if (format === "mp3") return joinMp3(files);
  return isOpus ? joinOpus(files) : undefined;
}

/** In base64, this much still fits one message to the file backend. */
const MAX_AUDIO_BYTES = 45 * MIB;

export function checkAudioSize(bytes: number): void {
  if (bytes <= MAX_AUDIO_BYTES) return;

  const message = `The audio is larger than ${MAX_AUDIO_BYTES / MIB} MiB. Spread the text over several calls.`;
  throw new ToolError("limit_exceeded", message);
}
