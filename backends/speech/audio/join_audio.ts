import type { Buffer } from "node:buffer";
import type { Audio } from "./identify.ts";
import { joinMp3 } from "./mp3.ts";
import { joinOpus } from "./opus.ts";
import { joinWav } from "./wav.ts";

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
