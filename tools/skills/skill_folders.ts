import { basename, dirname, join } from "node:path";
import { visibleEntries } from "./visible_entries.ts";

export const MAIN_FILE = "SKILL.md";

export interface SkillFolder {
  /** Relative to the skills folder. */
  path: string;
  name: string;
  category: string | null;
}

/** Every skill below `root`. A link or a closed folder is among them, so that reading it reports what is wrong. */
export async function skillFolders(root: string): Promise<SkillFolder[]> {
  const paths = await skillsAmong(await visibleEntries(root), root, "");

  return paths.map((path) => ({ path, name: basename(path), category: path.includes("/") ? dirname(path) : null }));
}

async function skillsAmong(entries: Deno.DirEntry[], root: string, parent: string): Promise<string[]> {
  const found = await Promise.all(entries.map(async ({ name, isDirectory, isSymlink }) => {
    const path = join(parent, name);
    if (!isDirectory) return isSymlink ? [path] : [];

    const inside = await visibleEntries(join(root, path)).catch(() => undefined);
    return !inside || inside.some(isMainFile) ? [path] : skillsAmong(inside, root, path);
  }));
  return found.flat();
}

/** In any case, so that a misspelled one is reported and not passed over. */
function isMainFile({ name }: Deno.DirEntry): boolean {
  return name.toLowerCase() === MAIN_FILE.toLowerCase();
}
