import { characters, type OpenSpeaker, partByPart } from "../speaker.ts";
import { SpeechService, speedWithin } from "./speech_service.ts";

const OUTPUT_FORMATS: Readonly<Record<string, string>> = {
  mp3: "mp3_44100_128",
  wav: "wav_24000",
  ogg: "opus_48000_64",
};

/** The start of one of the SSML tags that ElevenLabs obeys in plain text. */
const SSML_TAG = /<(?=\/?(break|phoneme|speak)\b)/gi;

export const elevenLabs: OpenSpeaker = ({ config, env }, key) => {
  const { elevenlabs: settings = {} } = config;
  const baseUrl = settings.base_url || env.ELEVENLABS_BASE_URL || "https://api.elevenlabs.io";
  const service = new SpeechService("elevenlabs", baseUrl.replace(/\/v1\/?$/, ""), { "xi-api-key": key });

  const model = settings.model_id || "eleven_multilingual_v2";
  const speed = speedWithin(0.7, 1.2, settings.speed ?? config.speed);

  return {
    title: "ElevenLabs",
    formats: ["mp3", "wav", "ogg"],
    limits: [characters(settings.max_text_length || (model.includes("_v3") ? 5000 : 10_000))],

    speak: partByPart((text, format, signal) =>
      service.audio({
        path: `/v1/text-to-speech/${encodeURIComponent(settings.voice_id || "pNInz6obpgDQGcFmaJgB")}`,
        query: { output_format: OUTPUT_FORMATS[format] },
        json: { text: text.replace(SSML_TAG, "‹"), model_id: model, voice_settings: speed && { speed } },
        signal,
      })
    ),
  };
};
