import { existsSync } from "node:fs";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { characters, hostPath, type OpenSpeaker, type SpeechDeps } from "../speaker.ts";
import { pythonModel } from "./python_model.ts";

/** The model's context holds about 30 s of speech, including the reference, and it silently drops the rest. */
const MAX_CHARACTERS = 250;

export const neuTts: OpenSpeaker = (deps) => {
  const { model, device, max_text_length } = deps.config.neutts ?? {};
  const options = { model: model || "neuphonic/neutts-air-q4-gguf", device: device || "cpu", ...reference(deps) };

  return {
    title: "NeuTTS",
    formats: ["wav"],
    limits: [characters(max_text_length || MAX_CHARACTERS)],
    speak: pythonModel("neutts", options, deps),
  };
};

/** The recording to imitate and its transcript. Without them, a sample that comes with the package is used. */
function reference(deps: SpeechDeps): Record<string, string> {
  const settings = deps.config.neutts ?? {};
  if (!settings.ref_audio && !settings.ref_text) return {};

  return Object.fromEntries((["ref_audio", "ref_text"] as const).map((key) => {
    const path = settings[key] && hostPath(settings[key], deps);
    if (path && existsSync(path)) return [key, path];

    const advice = "ref_audio is the path of a recording, and ref_text that of its transcript. Set both or neither.";
    throw new ToolError("unavailable", `tts.neutts.${key} names no file. ${advice}`);
  }));
}
