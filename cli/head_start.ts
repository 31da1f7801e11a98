/** `talaria run` takes about as long to load as Python takes to boot. `main.ts` imports this first, so both happen at once. */

import { join } from "node:path";
import { resolveHome } from "../runtime/config/folders.ts";
import { BASE } from "../runtime/extras/catalog.ts";
import { isCached } from "../runtime/extras/npm_cache.ts";
import { unlessThrown } from "../runtime/lib/errors.ts";
import { HeadStart } from "../runtime/sandbox/head_start.ts";

/** The usual way to write the setting. Parsing the config would take half of the time that there is to gain. */
const CACHE_DIR = /^sandbox:\r?\n(?: .*\r?\n)*? +cache_dir: +"?(\/[\w./-]+)"?\r?$/m;

export const headStart: HeadStart | undefined = runsPython(Deno.args) ? unlessThrown(start) : undefined;

function runsPython([command, ...args]: string[]): boolean {
  const hasOtherNeeds = args.some((arg) => /^--(config|engine|language)/.test(arg));
  return command === "run" && !hasOtherNeeds && args.some((arg) => arg.endsWith(".py") || arg === "-");
}

function start(): HeadStart | undefined {
  const home = resolveHome();
  const folder = cacheDirIn(unlessThrown(() => Deno.readTextFileSync(join(home, "config.yaml"))) ?? "", home);
  return folder === undefined || !isCached(BASE) ? undefined : new HeadStart(Deno.realPathSync(folder));
}

/**
 * Returns `undefined` unless the folder is certain. Deno runs compiled code from it, and scripts may be able to write to
 * any other folder.
 */
export function cacheDirIn(config: string, home: string): string | undefined {
  const mentions = config.split("cache_dir").length - 1;
  if (mentions > 1 || config.includes("\0")) return undefined;

  return mentions === 0 ? join(home, "cache") : CACHE_DIR.exec(config)?.[1];
}
