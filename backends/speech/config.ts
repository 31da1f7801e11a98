import { z } from "zod";
import { isRecord } from "../../runtime/lib/json.ts";
import { variableName } from "../machine/shared_settings.ts";

export const AUDIO_FORMATS = ["mp3", "wav", "ogg", "flac"] as const;
export type AudioFormat = typeof AUDIO_FORMATS[number];

interface SpeechProviderInfo {
  title: string;
  /** Any one of these variables can hold the key, and setup asks for the first. Empty if no key is needed. */
  keys: readonly string[];
  /** How to get a provider that runs on this machine. */
  install?: string;
}

export const SPEECH_PROVIDERS = {
  edge: { title: "Edge TTS", keys: [] },
  elevenlabs: { title: "ElevenLabs", keys: ["ELEVENLABS_API_KEY"] },
  openai: { title: "OpenAI", keys: ["VOICE_TOOLS_OPENAI_KEY", "OPENAI_API_KEY"] },
  minimax: { title: "MiniMax", keys: ["MINIMAX_API_KEY"] },
  xai: { title: "xAI", keys: ["XAI_API_KEY"] },
  mistral: { title: "Mistral", keys: ["MISTRAL_API_KEY"] },
  gemini: { title: "Gemini", keys: ["GEMINI_API_KEY", "GOOGLE_API_KEY"] },
  neutts: { title: "NeuTTS", keys: [], install: "pip install 'neutts[all]'" },
  kittentts: { title: "KittenTTS", keys: [], install: "pip install git+https://github.com/KittenML/KittenTTS" },
  piper: { title: "Piper", keys: [], install: "pip install piper-tts" },
} as const satisfies Record<string, SpeechProviderInfo>;

export type SpeechProviderName = keyof typeof SPEECH_PROVIDERS;

/** A Hermes config leaves unset keys blank, so providers treat "" as absent. */
const text = z.string().optional();
const number = z.number().optional();
const positive = z.number().positive().optional();
const whole = z.int().min(0).optional();
const flag = z.boolean().optional();
const seconds = z.number().positive().max(86_400).optional();
const label = z.union([z.string(), z.number()]).optional();

/** A provider's keys have its vendor's own names, so the section has one description for all of them. */
const section = <Shape extends z.ZodRawShape>(name: SpeechProviderName, shape: Shape) =>
  z.strictObject({ ...shape, max_text_length: whole }).optional()
    .describe(`The settings of ${SPEECH_PROVIDERS[name].title}.`);

const commandProvider = z.strictObject({
  type: text.describe("Hermes writes command here. It may be left out."),
  command: text.describe("Shell text that reads {input_path} and writes {output_path}."),
  output_format: z.enum(AUDIO_FORMATS).optional().describe("What the command writes. By default, mp3."),
  format: z.enum(AUDIO_FORMATS).optional().describe("The same as output_format."),
  voice: label.describe("Fills in {voice}."),
  model: label.describe("Fills in {model}."),
  speed: positive.describe("Fills in {speed}."),
  timeout: seconds.describe("Seconds for each part of the text. By default, 120."),
  timeout_seconds: seconds.describe("The same as timeout."),
  voice_compatible: flag.describe("Make Ogg Opus by default, where there is ffmpeg."),
  env_passthrough: z.array(variableName).optional().describe("Names of variables that the command gets."),
  max_text_length: whole.describe("The most characters in one part. By default, 5000."),
});

const settings = z.strictObject({
  provider: text.describe(`${Object.keys(SPEECH_PROVIDERS).join(", ")}, or a name under providers. By default edge.`),
  use_gateway: flag.describe("Speak through the Tool Gateway, whatever the provider."),
  speed: positive.describe("1 is the usual pace. A provider's own speed comes first."),
  ffmpeg: text.describe("The program that converts audio. By default ffmpeg, if it is on PATH."),
  providers: z.record(z.string(), commandProvider).optional().describe("Programs of your own that speak, by name."),

  edge: section("edge", { voice: text, speed: positive }),
  elevenlabs: section("elevenlabs", { voice_id: text, model_id: text, speed: positive, base_url: text }),
  openai: section("openai", { model: text, voice: text, speed: positive, instructions: text, base_url: text }),
  minimax: section("minimax", {
    model: text,
    voice_id: text,
    speed: positive,
    vol: number,
    pitch: number,
    emotion: text,
    sample_rate: whole,
    bitrate: whole,
    group_id: text,
    base_url: text,
  }),
  xai: section("xai", {
    voice_id: text,
    language: text,
    speed: positive,
    sample_rate: whole,
    bit_rate: whole,
    optimize_streaming_latency: whole,
    base_url: text,
  }),
  mistral: section("mistral", { model: text, voice_id: text, base_url: text }),
  gemini: section("gemini", { model: text, voice: text, base_url: text }),
  neutts: section("neutts", {
    model: text,
    device: text,
    ref_audio: text,
    ref_text: text,
    python: text,
    timeout: seconds,
  }),
  kittentts: section("kittentts", {
    model: text,
    voice: text,
    speed: positive,
    clean_text: flag,
    python: text,
    timeout: seconds,
  }),
  piper: section("piper", {
    voice: text,
    voices_dir: text,
    program: text,
    use_cuda: flag,
    speaker_id: whole,
    length_scale: positive,
    noise_scale: number,
    noise_w_scale: number,
    volume: number,
    normalize_audio: flag,
    timeout: seconds,
  }),
});

/** Hermes also takes a command provider as `tts.NAME`, beside the built-in ones. */
function gatherCommands(given: unknown): unknown {
  if (!isRecord(given)) return given;

  const entries = Object.entries(given);
  const commands = entries.filter(([name, value]) =>
    !(name in settings.shape) && isRecord(value) && "command" in value
  );
  if (commands.length === 0) return given;

  const providers = { ...Object.fromEntries(commands), ...Object(given.providers) };
  return { ...Object.fromEntries(entries.filter((entry) => !commands.includes(entry))), providers };
}

export const ttsConfig = z.preprocess((given: z.input<typeof settings>) => gatherCommands(given), settings).prefault(
  {},
);

export type TtsConfig = z.output<typeof ttsConfig>;
export type CommandProviderConfig = z.output<typeof commandProvider>;
