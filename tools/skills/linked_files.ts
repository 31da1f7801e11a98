import { join } from "node:path";
import { MAIN_FILE } from "./skill_folders.ts";
import { visibleEntries } from "./visible_entries.ts";

/** Where a skill keeps its other files. */
export const FILE_FOLDERS = ["references", "templates", "scripts", "assets"];

const MAX_PER_GROUP = 200;

/** A skill's files, grouped by the folder that they are in. Those outside the usual folders are under `other`. */
export async function linkedFiles(skillFolder: string): Promise<Record<string, string[]>> {
  const files = (await filesUnder(skillFolder, "")).filter((file) => file !== MAIN_FILE);
  const groups = Map.groupBy(files, (file) => FILE_FOLDERS.find((name) => file.startsWith(`${name}/`)) ?? "other");

  return Object.fromEntries(Array.from(groups, ([group, paths]) => [group, capped(paths)]));
}

async function filesUnder(skillFolder: string, parent: string): Promise<string[]> {
  // A closed folder must not hide the skill's instructions.
  const entries = await visibleEntries(join(skillFolder, parent)).catch(() => []);

  const found = await Promise.all(entries.map(({ name, isFile, isDirectory }) => {
    if (isDirectory) return filesUnder(skillFolder, join(parent, name));
    return isFile ? [join(parent, name)] : [];
  }));
  return found.flat();
}

function capped(paths: string[]): string[] {
  if (paths.length <= MAX_PER_GROUP) return paths;
  return [...paths.slice(0, MAX_PER_GROUP), `… and ${paths.length - MAX_PER_GROUP} more`];
}
