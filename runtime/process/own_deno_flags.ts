import { fileURLToPath } from "node:url";

export const MANIFEST: string = fileURLToPath(new URL("../../deno.json", import.meta.url));

/**
 * For a trusted program that runs in a Deno of its own, with our dependencies. As in the installed command, it fetches
 * only the packages that it imports, and never rewrites the lock file.
 */
export const OWN_DENO_FLAGS = [
  "-A",
  "--quiet",
  "--frozen",
  "--unstable-npm-lazy-caching",
  "--config",
  MANIFEST,
] as const;
