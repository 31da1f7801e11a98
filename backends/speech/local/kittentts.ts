import { characters, type OpenSpeaker } from "../speaker.ts";
import { pythonModel } from "./python_model.ts";

export const kittenTts: OpenSpeaker = (deps) => {
  const { kittentts: settings = {}, speed = 1 } = deps.config;
  const options = {
    model: settings.model || "KittenML/kitten-tts-nano-0.8-int8",
    voice: settings.voice || "Jasper",
    speed: settings.speed ?? speed,
    clean_text: settings.clean_text ?? true,
  };

  return {
    title: "KittenTTS",
    formats: ["wav"],
    limits: [characters(settings.max_text_length || 2000)],
    speak: pythonModel("kittentts", options, deps),
  };
};
