import { isWithin } from "../../runtime/lib/paths.ts";
import { readSkills } from "./read_skill.ts";
import { skillFolders } from "./skill_folders.ts";

/** `categories` is never narrowed, so that a mistyped one shows what there is. */
export async function listSkills(root: string, category: string | undefined) {
  const folders = await skillFolders(root);
  const wanted = folders.filter((folder) => !category || isWithin(folder.category ?? "", category));
  const { skills, broken } = await readSkills(root, wanted);

  return {
    success: true as const,
    skills: skills.map(({ name, description, category }) => ({ name, description, category })),
    categories: [...new Set(folders.flatMap((folder) => folder.category ?? []))],
    count: skills.length,
    broken: broken.map(({ name, category, error }) => ({ name, category, error })),
  };
}
