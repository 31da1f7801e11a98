import { ToolError } from "../../runtime/lib/errors.ts";
import { nearest } from "../../runtime/lib/nearest.ts";
import { readSkills } from "./read_skill.ts";
import { type SkillFolder, skillFolders } from "./skill_folders.ts";

/** By path, else by folder name, else by declared name. `name` is only compared, so it cannot lead anywhere. */
export async function findSkill(root: string, name: string): Promise<SkillFolder> {
  const folders = await skillFolders(root);

  const exact = folders.find(({ path }) => path === name);
  if (exact) return exact;

  let matches = folders.filter((folder) => folder.name === name);
  if (matches.length === 0) {
    const { skills } = await readSkills(root, folders);
    matches = skills.filter(({ declaredName }) => declaredName === name);
  }

  const [match] = matches;
  const quoted = JSON.stringify(name.slice(0, 100));
  if (!match) {
    const names = nearest(name, new Set(folders.map((folder) => folder.name))).join(", ");
    const hint = names ? `The nearest names are: ${names}.` : "There are no skills yet.";
    throw new ToolError("not_found", `No skill is named ${quoted}. ${hint}`);
  }
  if (matches.length > 1) {
    const paths = matches.map(({ path }) => path).join(", ");
    throw new ToolError("invalid_arguments", `${matches.length} skills are named ${quoted}. Give one of: ${paths}.`);
  }
  return match;
}
