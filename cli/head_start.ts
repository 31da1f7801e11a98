/** `talaria run` takes about as long to load as Python takes to boot. `main.ts` imports this first, so both happen at once. */

import { join, resolve } from "node:path";
import { resolveHome } from "../runtime/config/folders.ts";
import { unlessThrown } from "../runtime/lib/errors.ts";
import { HeadStart } from "../runtime/sandbox/head_start.ts";

/** Parsing the config would take half of the time that there is to gain. A wrong guess costs only that time. */
const CACHE_DIR = /\bcache_dir"?: *["']?([^"',}\n]+)/;

export const headStart: HeadStart | undefined = runsPython(Deno.args) ? unlessThrown(start) : undefined;

function runsPython([command, ...args]: string[]): boolean {
  const hasOtherNeeds = args.some((arg) => /^--(config|engine|language)/.test(arg));
  return command === "run" && !hasOtherNeeds && args.some((arg) => arg.endsWith(".py") || arg === "-");
}

function start(): HeadStart | undefined {
  const home = resolveHome();
  const config = unlessThrown(() => Deno.readTextFileSync(join(home, "config.yaml"))) ?? "";
  if (/\bpackages"?:/.test(config)) return undefined;

  return new HeadStart(Deno.realPathSync(resolve(CACHE_DIR.exec(config)?.[1]?.trim() ?? join(home, "cache"))));
}
