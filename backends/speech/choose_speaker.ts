import { findProgram } from "../../runtime/process/find_program.ts";
import { Gateway } from "../tool_gateway/gateway.ts";
import { SPEECH_PROVIDERS, type SpeechProviderName } from "./config.ts";
import type { OpenSpeaker, Speaker, SpeechNeeds } from "./speaker.ts";

const LOADERS: Readonly<Record<SpeechProviderName, () => Promise<OpenSpeaker>>> = {
  edge: async () => (await import("./edge/mod.ts")).edge,
  elevenlabs: async () => (await import("./hosted/elevenlabs.ts")).elevenLabs,
  openai: async () => (await import("./hosted/openai.ts")).openAi,
  minimax: async () => (await import("./hosted/minimax.ts")).miniMax,
  xai: async () => (await import("./hosted/xai.ts")).xAi,
  mistral: async () => (await import("./hosted/mistral.ts")).mistral,
  gemini: async () => (await import("./hosted/gemini.ts")).gemini,
  neutts: async () => (await import("./local/neutts.ts")).neuTts,
  kittentts: async () => (await import("./local/kittentts.ts")).kittenTts,
  piper: async () => (await import("./local/piper.ts")).piper,
};

export type Choice =
  | { name: string; open(): Promise<Speaker>; unavailable?: undefined }
  | { unavailable: string };

/** The provider that the settings and keys point to just now, or what to set. It loads nothing. */
export function chooseSpeaker(needs: SpeechNeeds): Choice {
  const { config, env } = needs;
  const name = config.provider?.trim().toLowerCase() || "edge";

  if (config.use_gateway) return throughGateway(needs, `tts.use_gateway is set. ${Gateway.ADVICE}`);
  if (!isBuiltIn(name)) return commandNamed(name, needs);

  const { title, keys } = SPEECH_PROVIDERS[name];
  const key = keys.map((variable) => env[variable]?.trim()).find(Boolean) ?? "";

  // A server of one's own that speaks OpenAI's API may want no key.
  if (keys.length > 0 && key === "" && !(name === "openai" && config.openai?.base_url)) {
    const advice = `Set ${keys.join(" or ")} to speak with ${title}, or choose another tts.provider.`;
    if (name !== "openai") return { unavailable: advice };
    return throughGateway(needs, `${advice} The Tool Gateway will do too. ${Gateway.ADVICE}`);
  }
  if (name === "piper" && !findProgram(config.piper?.program || "piper", env)) {
    const { install } = SPEECH_PROVIDERS.piper;
    return { unavailable: `Piper was not found. Run \`${install}\`, or set tts.piper.program to its absolute path.` };
  }

  return { name, open: async () => (await LOADERS[name]())(needs, key) };
}

function isBuiltIn(name: string): name is SpeechProviderName {
  return Object.hasOwn(SPEECH_PROVIDERS, name);
}

function throughGateway(needs: SpeechNeeds, unavailable: string): Choice {
  if (!needs.gateway.isLoggedIn) return { unavailable };
  return { name: "openai", open: async () => (await import("./hosted/openai.ts")).openAiGateway(needs) };
}

function commandNamed(wanted: string, needs: SpeechNeeds): Choice {
  const declared = Object.entries(needs.config.providers ?? {});
  const [name = wanted, settings] = declared.find(([name]) => name.toLowerCase() === wanted) ?? [];
  const { command = "", type } = settings ?? {};

  if (!settings || command.trim() === "" || (type && type !== "command")) {
    const builtIn = Object.keys(SPEECH_PROVIDERS).join(", ");
    return {
      unavailable: `There is no speech provider "${name}". Set tts.provider to one of ${builtIn}; ` +
        `or give tts.providers.${name} the type "command" and a command.`,
    };
  }
  return {
    name,
    open: async () => (await import("./local/command.ts")).commandSpeaker(needs, name, { ...settings, command }),
  };
}
