import { resolve } from "node:path";
import type { SpeechNeeds } from "../speaker.ts";

/** The absolute path for one in the config, where `~` is the user's home and a relative one starts at Talaria's. */
export function hostPath(path: string, { env, home }: Pick<SpeechNeeds, "env" | "home">): string {
  return env.HOME && /^~(\/|$)/.test(path) ? resolve(env.HOME, `.${path.slice(1)}`) : resolve(home, path);
}
