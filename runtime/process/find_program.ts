import { isAbsolute, join } from "node:path";
import { unlessThrown } from "../lib/errors.ts";

/** For what runs outside the command sandbox unasked. The user's PATH may name a folder that commands can write. */
export const SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/sbin:/run/current-system/sw/bin";

/** Finds a program that Talaria may run outside the command sandbox, since no command can have changed it. */
export type FindProgram = (name: string) => string | undefined;

/** Finds an executable by its absolute path, or by name in `PATH`. Relative folders in `PATH` are ignored. */
export function findProgram(name: string, { PATH = "" }: Readonly<Record<string, string>>): string | undefined {
  const folders = PATH.split(":").filter((folder) => isAbsolute(folder));
  return (isAbsolute(name) ? [name] : folders.map((folder) => join(folder, name))).find(isExecutable);
}

function isExecutable(path: string): boolean {
  const info = unlessThrown(() => Deno.statSync(path));
  return info?.isFile === true && ((info.mode ?? 0) & 0o111) !== 0;
}
