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

/**
 * Detects the format from the bytes, because names and Content-Types are unreliable. `source` is for error messages.
 */
export function identify(file: Uint8Array, source: string): Audio {
  const bytes = Buffer.from(file.buffer, file.byteOffset, file.length);
  const format = formatOf(bytes);

  if (bytes.length === 0 || (format === "wav" && readWav(bytes)?.samples.length === 0)) {
    throw new ToolError(
      "failed",
      `${source} gave no audio. Check that its voice exists and speaks the text's language.`,
    );
  }
  if (!format) throw new ToolError("failed", `What ${source} gave is not MP3, WAV, Ogg or FLAC audio.`);

  return { format, bytes, isOpus: format === "ogg" && isOpus(bytes) };
}

function formatOf(bytes: Buffer): AudioFormat | undefined {
  const magic = bytes.toString("latin1", 0, 4);

  if (magic === "OggS") return "ogg";
  if (magic === "fLaC") return "flac";
  if (readWav(bytes)) return "wav";
  return startsWithFrame(withoutTags(bytes)) ? "mp3" : undefined;
}

/** Joins the clips into one file. Returns `undefined` if that would require decoding them. */
export function joinAudio(clips: readonly Audio[]): Audio | undefined {
  const [first] = clips;
  if (!first || clips.some(({ format, isOpus }) => format !== first.format || isOpus !== first.isOpus)) {
    return undefined;
  }

  const bytes = join(first, clips.map(({ bytes }) => bytes));
  return bytes && { ...first, bytes };
}

function join({ format, isOpus }: Audio, files: Buffer[]): Buffer | undefined {
  // Even a single WAV file is rewritten, because a streamed one has the wrong length in its header.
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
