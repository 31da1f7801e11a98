import { ToolError } from "../../../runtime/lib/errors.ts";
import { MIB } from "../../../runtime/lib/limits.ts";

/** In base64, this much still fits one message to the file backend. */
const MAX_AUDIO_BYTES = 45 * MIB;

export function checkAudioSize(bytes: number): void {
  if (bytes <= MAX_AUDIO_BYTES) return;

  const message = `The audio is larger than ${MAX_AUDIO_BYTES / MIB} MiB. Spread the text over several calls.`;
  throw new ToolError("limit_exceeded", message);
}
