import { existsSync } from "node:fs";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { characters, type OpenSpeaker, type SpeechNeeds } from "../speaker.ts";
import { hostPath } from "./host_path.ts";
import { pythonModel } from "./python_model.ts";

/** The model's context holds about 30 s of speech, the reference included, and it drops the rest in silence. */
const MAX_CHARACTERS = 250;

export const neuTts: OpenSpeaker = (needs) => {
  const { model, device, max_text_length } = needs.config.neutts ?? {};
  const options = { model: model || "neuphonic/neutts-air-q4-gguf", device: device || "cpu", ...reference(needs) };

  return {
    title: "NeuTTS",
    formats: ["wav"],
    limits: [characters(max_text_length || MAX_CHARACTERS)],
    speak: pythonModel("neutts", options, needs),
  };
};

/** The recording to imitate and its transcript. Without them, a sample that comes with the package is used. */
function reference(needs: SpeechNeeds): Record<string, string> {
  const settings = needs.config.neutts ?? {};
  if (!settings.ref_audio && !settings.ref_text) return {};

  return Object.fromEntries((["ref_audio", "ref_text"] as const).map((key) => {
    const path = settings[key] && hostPath(settings[key], needs);
    if (path && existsSync(path)) return [key, path];

    const advice = "ref_audio is the path of a recording, and ref_text that of its transcript. Set both or neither.";
    throw new ToolError("unavailable", `tts.neutts.${key} names no file. ${advice}`);
  }));
}
