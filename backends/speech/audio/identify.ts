import { Buffer } from "node:buffer";
import { ToolError } from "../../../runtime/lib/errors.ts";
import type { AudioFormat } from "../config.ts";
import { startsWithFrame, withoutTags } from "./mp3.ts";
import { isOpus } from "./opus.ts";
import { readWav } from "./wav.ts";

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
