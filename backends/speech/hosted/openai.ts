import { Buffer } from "node:buffer";
import { HostedService } from "../../http/hosted_service.ts";
import { ToolGateway } from "../../tool_gateway/gateway.ts";
import type { TtsConfig } from "../config.ts";
import { characters, type OpenSpeaker, partByPart, type Speaker, type SpeechDeps } from "../speaker.ts";
import { SpeechService, speedWithin, TIMEOUT_SECONDS } from "./speech_service.ts";

/** Also the only model that the Tool Gateway serves. */
const DEFAULT_MODEL = "gpt-4o-mini-tts";

/** The GPT models also have a limit of 2000 tokens, which 4096 Chinese characters would exceed. */
const TOKEN_LIMIT = { max: 4500, sizeOf: (text: string) => Buffer.byteLength(text) };

export const openAi: OpenSpeaker = ({ config, env }, key) => {
  const baseUrl = config.openai?.base_url || env.OPENAI_BASE_URL || "https://api.openai.com/v1";
  const service = new SpeechService("openai", baseUrl, key ? { authorization: `Bearer ${key}` } : {});

  return openAiSpeaker(
    "OpenAI",
    config.openai?.model || DEFAULT_MODEL,
    config,
    (json, signal) => service.audio({ path: "/audio/speech", json, signal }),
  );
};

export function openAiGateway({ config, gateway }: SpeechDeps): Speaker {
  const title = "The Tool Gateway";
  const baseUrl = gateway.originOf("openai-audio");
  const service = new HostedService({ title, baseUrl, keyAdvice: ToolGateway.ADVICE, timeoutSeconds: TIMEOUT_SECONDS });

  return openAiSpeaker(title, DEFAULT_MODEL, config, async (json, signal) => {
    const headers = {
      authorization: `Bearer ${await gateway.token(signal)}`,
      "x-idempotency-key": crypto.randomUUID(),
    };
    return (await service.send({ path: "/v1/audio/speech", headers, json, signal })).bytes;
  });
}

function openAiSpeaker(
  title: string,
  model: string,
  { openai: settings = {}, speed }: TtsConfig,
  post: (json: object, signal: AbortSignal) => Promise<Uint8Array>,
): Speaker {
  return {
    title,
    formats: ["mp3", "wav", "ogg", "flac"],
    limits: [characters(settings.max_text_length || 4096), ...model.startsWith("gpt-") ? [TOKEN_LIMIT] : []],

    speak: partByPart((input, format, signal) =>
      post({
        model,
        input,
        voice: settings.voice || "alloy",
        instructions: settings.instructions || undefined,
        speed: speedWithin(0.25, 4, settings.speed ?? speed),
        response_format: format === "ogg" ? "opus" : format,
      }, signal)
    ),
  };
}
