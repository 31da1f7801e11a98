import { join } from "node:path";

/** How the end of a process reads when V8 or Deno has crashed. */
const CRASH = /^was killed by SIG(SEGV|BUS|ILL|TRAP|ABRT)|Deno has panicked|panicked at |^# Fatal /m;

export function isCrash(howItEnded: string): boolean {
  return CRASH.test(howItEnded);
}

/**
 * Deno checks all that it caches but V8's compiled code, and damage to that would crash every later process. So it is
 * removed after a crash, and Deno makes it again.
 */
export function removeCodeCache(cacheDir: string): void {
  const folder = join(cacheDir, "deno");

  try {
    for (const { name } of Deno.readDirSync(folder)) {
      if (name.startsWith("v8_code_cache")) Deno.removeSync(join(folder, name));
    }
  } catch {
    // Another process is removing it too, or the next start will say what is wrong with the folder.
  }
}
