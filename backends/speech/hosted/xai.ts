import { characters, type OpenSpeaker, partByPart } from "../speaker.ts";
import { SpeechService, speedWithin } from "./speech_service.ts";

export const xAi: OpenSpeaker = ({ config, env }, key) => {
  const { xai: settings = {} } = config;
  const baseUrl = settings.base_url || env.XAI_BASE_URL || "https://api.x.ai/v1";
  const service = new SpeechService("xai", baseUrl, { authorization: `Bearer ${key}` });

  return {
    title: "xAI",
    formats: ["mp3", "wav"],
    limits: [characters(settings.max_text_length || 15_000)],

    speak: partByPart((text, codec, signal) => {
      const json = {
        text,
        voice_id: settings.voice_id || "eve",
        language: settings.language || "auto",
        speed: speedWithin(0.7, 1.5, settings.speed ?? config.speed),
        optimize_streaming_latency: settings.optimize_streaming_latency || undefined,
        output_format: {
          codec,
          sample_rate: settings.sample_rate || 24_000,
          bit_rate: codec === "mp3" ? settings.bit_rate || 128_000 : undefined,
        },
      };
      return service.audio({ path: "/tts", json, signal });
    }),
  };
};
