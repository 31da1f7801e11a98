import { z } from "zod";
import { ToolError } from "../../../runtime/lib/errors.ts";
import { sentence } from "../../http/failure_text.ts";
import { characters, type OpenSpeaker, partByPart } from "../speaker.ts";
import { SpeechService, speedWithin } from "./speech_service.ts";

/** MiniMax reports errors with status 200 and one of its own codes. */
const BAD_KEY = [1004, 2049];
const TOO_MANY = [1002, 1039];

/** Matches paths to replace: Hermes' setting holds the full endpoint URL, and its variable the chat API's URL. */
const KNOWN_PATH = /(\/anthropic|\/v1(\/t2a_v2|\/text_to_speech)?)?\/?(?=$|\?)/;

const responseSchema = z.object({
  base_resp: z.object({ status_code: z.number(), status_msg: z.string().default("") }),
  data: z.object({ audio: z.string().nullish() }).nullish(),
});

export const miniMax: OpenSpeaker = ({ config, env }, key) => {
  const { minimax: settings = {} } = config;
  const baseUrl = settings.base_url || env.MINIMAX_BASE_URL || "https://api.minimax.io";
  const endpoint = baseUrl.replace(KNOWN_PATH, "/v1/t2a_v2");
  const service = new SpeechService("minimax", endpoint, { authorization: `Bearer ${key}` });
  const query = { GroupId: settings.group_id || env.MINIMAX_GROUP_ID || undefined };

  return {
    title: "MiniMax",
    formats: ["mp3", "wav", "flac"],
    // The text must be shorter than 10,000.
    limits: [characters(settings.max_text_length || 9999)],

    speak: partByPart(async (text, format, signal) => {
      const json = {
        model: settings.model || "speech-02-hd",
        text,
        voice_setting: {
          voice_id: settings.voice_id || "English_expressive_narrator",
          speed: speedWithin(0.5, 2, settings.speed ?? config.speed),
          vol: settings.vol,
          pitch: settings.pitch,
          emotion: settings.emotion || undefined,
        },
        audio_setting: {
          format,
          sample_rate: settings.sample_rate || 32_000,
          bitrate: settings.bitrate || 128_000,
          channel: 1,
        },
      };

      const { base_resp, data } = await service.json({ path: "", query, json, signal }, responseSchema);
      if (base_resp.status_code !== 0) throw toToolError(base_resp);
      return service.decode(data?.audio ?? "", "hex");
    }),
  };
};

function toToolError({ status_code, status_msg }: z.output<typeof responseSchema>["base_resp"]): ToolError {
  const summary = `MiniMax answered ${status_code}: ${sentence(status_msg)}`;

  if (BAD_KEY.includes(status_code)) return new ToolError("unavailable", `${summary} Check MINIMAX_API_KEY.`);
  if (TOO_MANY.includes(status_code)) return new ToolError("limit_exceeded", `${summary} Try again later.`);
  return new ToolError("failed", summary);
}
