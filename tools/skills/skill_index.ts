import { messageOf } from "../../runtime/lib/errors.ts";
import { readSkills, type Skill } from "./read_skill.ts";
import { skillFolders } from "./skill_folders.ts";

/** The index is sent with every turn of a chat. */
const MAX_SKILLS = 100;
const MAX_SUMMARY = 120;

/** A line for each skill that works here. It never throws, so that a chat starts whatever the folder holds. */
export async function skillIndex(root: string): Promise<string | undefined> {
  try {
    const { skills } = await readSkills(root, await skillFolders(root));
    const usable = skills.filter(({ supported }) => supported);
    if (usable.length === 0) return undefined;

    const lines = usable.slice(0, MAX_SKILLS).map(lineFor);
    if (usable.length > MAX_SKILLS) lines.push(`skills_list shows ${usable.length - MAX_SKILLS} more.`);

    return ["SKILLS (if one fits the task, read it first with skill_view)", ...lines].join("\n");
  } catch (error) {
    return `SKILLS could not be read. ${messageOf(error)}`;
  }
}

function lineFor({ path, description }: Skill): string {
  const characters = [...description.replace(/\s+/g, " ")];
  const summary = characters.length > MAX_SUMMARY ? [...characters.slice(0, MAX_SUMMARY - 1), "…"] : characters;

  return `- ${path}: ${summary.join("")}`;
}
