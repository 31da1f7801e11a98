import { isAbsolute, join } from "node:path";

/** Finds an executable by its absolute path, or by name in `PATH`. Relative folders in `PATH` are ignored. */
export function findProgram(name: string, { PATH = "" }: Readonly<Record<string, string>>): string | undefined {
  const folders = PATH.split(":").filter((folder) => isAbsolute(folder));
  return (isAbsolute(name) ? [name] : folders.map((folder) => join(folder, name))).find(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    const { isFile, mode } = Deno.statSync(path);
    return isFile && ((mode ?? 0) & 0o111) !== 0;
  } catch {
    return false;
  }
}
