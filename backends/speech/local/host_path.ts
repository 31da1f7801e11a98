import { resolve } from "node:path";
import { expandHome } from "../../../runtime/lib/paths.ts";
import type { SpeechDeps } from "../speaker.ts";

/** The absolute path for one in the config, where `~` is the user's home and a relative one starts at Talaria's. */
export function hostPath(path: string, { env, home }: Pick<SpeechDeps, "env" | "home">): string {
  return resolve(home, expandHome(path, env.HOME));
}
