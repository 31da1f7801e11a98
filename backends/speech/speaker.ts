import { resolve } from "node:path";
import type { Environment } from "../../runtime/lib/environment.ts";
import type { Notify } from "../../runtime/lib/notice.ts";
import { expandHome } from "../../runtime/lib/paths.ts";
import type { Reaper } from "../../runtime/process/reaper.ts";
import type { UrlGuard } from "../http/url_guard.ts";
import type { ToolGateway } from "../tool_gateway/gateway.ts";
import type { AudioFormat, TtsConfig } from "./config.ts";

export interface SpeechDeps {
  config: TtsConfig;
  env: Environment;
  home: string;
  notify: Notify;
  reaper: Reaper;
  guard: UrlGuard;
  gateway: ToolGateway;
}

/** How much text one request may hold. The sizes of two texts must add up to that of the two together. */
export interface TextLimit {
  max: number;
  sizeOf(text: string): number;
}

export interface Speaker {
  /** The provider's name in error messages. */
  title: string;
  /** The formats that it can produce, with its default first. */
  formats: readonly [AudioFormat, ...AudioFormat[]];
  /** The format to convert to when the caller names none and ffmpeg is available. */
  preferred?: AudioFormat;
  limits: readonly TextLimit[];
  /** One whole audio file for each part, in order. It gets all the parts at once, so that a model loads only once. */
  speak(parts: readonly string[], format: AudioFormat, signal: AbortSignal): AsyncIterable<Uint8Array>;
}

/** `key` is the value of the first of the provider's variables that is set, or "". */
export type OpenSpeaker = (deps: SpeechDeps, key: string) => Speaker;

export function characters(max: number): TextLimit {
  return { max, sizeOf: (text) => text.length };
}

/** Speaks the parts one at a time, because some plans allow only one or two concurrent requests. */
export function partByPart(
  speakOne: (text: string, format: AudioFormat, signal: AbortSignal) => Promise<Uint8Array>,
): Speaker["speak"] {
  return async function* (parts, format, signal) {
    for (const text of parts) yield await speakOne(text, format, signal);
  };
}

/** Resolves a path from the config. `~` is the user's home, and a relative path starts at Talaria's home. */
export function hostPath(path: string, { env, home }: Pick<SpeechDeps, "env" | "home">): string {
  return resolve(home, expandHome(path, env.HOME));
}
