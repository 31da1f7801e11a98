import { basename } from "node:path";

export function normalizeName(name: string): string {
  return name.trim().toLowerCase().replace(/[-_.]+/g, "-");
}

export function isWheelPath(entry: string): boolean {
  return entry.endsWith(".whl") && !entry.includes("://");
}

/** The normalised name in a requirement such as `tabulate>=0.9`, or in the path of a wheel. */
export function packageNameOf(entry: string): string {
  return normalizeName(isWheelPath(entry) ? basename(entry).split("-")[0]! : /^[\w.-]*/.exec(entry.trim())![0]);
}

/** Whether the entry seems to hold this module. Many packages add a word or `py` to the name of their module. */
export function isPackageOf(entry: string, module: string): boolean {
  const words = packageNameOf(entry).split("-");
  return [module, `py${module}`].some((word) => words.includes(word.toLowerCase()));
}
