import { Buffer } from "node:buffer";
import { HostedService, ServiceRefusal } from "../../http/hosted_service.ts";
import { speedWithin } from "../hosted/speech_service.ts";
import { characters, type OpenSpeaker } from "../speaker.ts";
import { converse } from "./converse.ts";
import { handshake } from "./handshake.ts";
import { escapeXml, requestMessages } from "./messages.ts";

const BASE_URL = "wss://speech.platform.bing.com/consumer/speech/synthesize/readaloud";

/** The service counts the bytes that it is sent. */
const MESSAGE_LIMIT = { max: 4096, sizeOf: (text: string) => Buffer.byteLength(escapeXml(text)) };

const IF_REFUSED = "Microsoft may have changed what it asks of clients. Choose another tts.provider, such as a " +
  "command provider that runs `edge-tts --file {input_path} --write-media {output_path}` (pip install edge-tts).";

/** The service behind the Read Aloud of Microsoft's browser. It needs no key, and promises nothing. */
export const edge: OpenSpeaker = ({ config, env }) => {
  const { edge: settings = {} } = config;
  const baseUrl = env.EDGE_TTS_BASE_URL || BASE_URL;
  const service = new HostedService({ title: "Edge TTS", baseUrl, keyAdvice: IF_REFUSED });

  const speed = speedWithin(0.5, 2, settings.speed ?? config.speed) ?? 1;
  let clockError = 0;

  function attempt(messages: string[], signal: AbortSignal): Promise<Uint8Array> {
    return converse(service, { ...handshake(baseUrl, Date.now() + clockError), messages, signal });
  }

  /** The handshake holds the time, so a wrong clock is refused. The refusal says what time it is. */
  async function ask(messages: string[], signal: AbortSignal): Promise<Uint8Array> {
    try {
      return await attempt(messages, signal);
    } catch (error) {
      const isRefused = error instanceof ServiceRefusal && error.status === 403;
      const serverTime = isRefused ? Date.parse(Object(error.body).date) : NaN;
      if (Number.isNaN(serverTime)) throw error;

      clockError = serverTime - Date.now();
      return await attempt(messages, signal);
    }
  }

  return {
    title: "Edge TTS",
    formats: ["mp3"],
    limits: [characters(settings.max_text_length || 5000), MESSAGE_LIMIT],

    async *speak(parts, _format, signal) {
      const voice = settings.voice || defaultVoice(parts.join(" "));
      for (const text of parts) yield await ask(requestMessages(text, voice, speed), signal);
    },
  };
};

/** Hermes' default voice passes over other scripts than Latin in silence. */
function defaultVoice(text: string): string {
  return /(?![\p{Script=Latin}\p{Script=Common}])\p{L}/u.test(text)
    ? "en-US-EmmaMultilingualNeural"
    : "en-US-AriaNeural";
}
