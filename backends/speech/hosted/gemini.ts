import { z } from "zod";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { wrapPcm } from "../audio/wav.ts";
import { characters, type OpenSpeaker, partByPart } from "../speaker.ts";
import { SpeechService } from "./speech_service.ts";

const RAW_PCM = /^audio\/(l16|pcm)\b/i;

const inlineData = z.object({ mimeType: z.string().nullish(), data: z.string() });
const responseSchema = z.object({
  promptFeedback: z.object({ blockReason: z.string().optional() }).optional(),
  candidates: z.array(z.object({
    finishReason: z.string().optional(),
    content: z.object({ parts: z.array(z.object({ inlineData: inlineData.optional() })).optional() }).optional(),
  })).default([]),
});

export const gemini: OpenSpeaker = ({ config: { gemini: settings = {} }, env }, key) => {
  const baseUrl = settings.base_url || env.GEMINI_BASE_URL || "https://generativelanguage.googleapis.com/v1beta";
  const service = new SpeechService("gemini", baseUrl.replace(/\/openai\/?$/, ""), { "x-goog-api-key": key });

  const model = (settings.model || "gemini-2.5-flash-preview-tts").replace(/^models\//, "");
  const path = `/models/${encodeURIComponent(model)}:generateContent`;
  const generationConfig = {
    responseModalities: ["AUDIO"],
    speechConfig: { voiceConfig: { prebuiltVoiceConfig: { voiceName: settings.voice || "Kore" } } },
  };

  return {
    title: "Gemini",
    formats: ["wav"],
    limits: [characters(settings.max_text_length || 5000)],

    speak: partByPart(async (text, _format, signal) => {
      const json = { contents: [{ parts: [{ text }] }], generationConfig };
      const { promptFeedback, candidates: [candidate] } = await service.json({ path, json, signal }, responseSchema);

      // With any other reason, there may be audio, but it ends before the text does.
      const reason = promptFeedback?.blockReason ?? candidate?.finishReason ?? "STOP";
      if (reason !== "STOP") {
        const hint = reason === "MAX_TOKENS" ? "Lower tts.gemini.max_text_length." : "Try again, or reword the text.";
        throw new ToolError("failed", `Gemini stopped with the reason ${reason}. ${hint}`);
      }

      const pieces = candidate?.content?.parts?.flatMap(({ inlineData }) => inlineData ?? []) ?? [];
      const audio = await new Blob(pieces.map(({ data }) => service.decode(data, "base64"))).bytes();
      const type = pieces[0]?.mimeType ?? "audio/pcm";
      return RAW_PCM.test(type) ? wrapPcm(audio, Number(/rate=(\d{4,6})/.exec(type)?.[1] ?? 24_000)) : audio;
    }),
  };
};
