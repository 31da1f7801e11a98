import { z } from "zod";
import { characters, type OpenSpeaker, partByPart } from "../speaker.ts";
import { SpeechService } from "./speech_service.ts";

/** "Paul - Neutral". */
const DEFAULT_VOICE = "c69964a6-ab8b-4f8a-9465-ec0925096ec8";

const responseSchema = z.object({ audio_data: z.string() });

export const mistral: OpenSpeaker = ({ config: { mistral: settings = {} }, env }, key) => {
  const baseUrl = settings.base_url || env.MISTRAL_BASE_URL || "https://api.mistral.ai";
  const service = new SpeechService("mistral", baseUrl.replace(/\/v1\/?$/, ""), { authorization: `Bearer ${key}` });

  return {
    title: "Mistral",
    formats: ["mp3", "wav", "ogg", "flac"],
    limits: [characters(settings.max_text_length || 4000)],

    speak: partByPart(async (input, format, signal) => {
      const json = {
        model: settings.model || "voxtral-mini-tts-2603",
        input,
        voice_id: settings.voice_id || DEFAULT_VOICE,
        response_format: format === "ogg" ? "opus" : format,
      };
      const { audio_data } = await service.json({ path: "/v1/audio/speech", json, signal }, responseSchema);
      return service.decode(audio_data, "base64");
    }),
  };
};
