import type { Tool } from "../../runtime/tool.ts";

export { SPEECH_PROVIDERS } from "../../backends/speech/config.ts";

export function ttsTools(_needs: object): Tool[] {
  return [];
}
