import { decodeText, systemReason } from "../../runtime/config/read_text.ts";
import type { FrontMatter } from "./front_matter.ts";
import { fileExists, readSkillFile } from "./skill_file.ts";
import { MAIN_FILE, type SkillFolder } from "./skill_folders.ts";

/** This system, as the `platforms` of a skill spell it. */
const PLATFORM = Deno.build.os === "darwin" ? "macos" : Deno.build.os;

export interface Skill extends SkillFolder, Pick<FrontMatter, "description" | "tags"> {
  /** The name in the front matter, which need not be the folder's. */
  declaredName: string | undefined;
  supported: boolean;
  content: string;
}

export interface BrokenSkill extends SkillFolder {
  error: string;
}

export async function readSkill(root: string, folder: SkillFolder): Promise<Skill | BrokenSkill> {
  const { parseFrontMatter } = await import("./front_matter.ts");
  const file = `${folder.path}/${MAIN_FILE}`;

  try {
    if (!await fileExists(root, file)) return { ...folder, error: `There is no ${file}. Spell its name in that case.` };

    const content = decodeText(await readSkillFile(root, file), file);
    const { name, description, tags, platforms } = parseFrontMatter(content, file);
    const supported = platforms.length === 0 || platforms.some((platform) => platform.toLowerCase() === PLATFORM);

    return { ...folder, declaredName: name, description, tags, supported, content };
  } catch (error) {
    return { ...folder, error: systemReason(error) };
  }
}

/** One at a time, since a large collection would use up the open files. */
export async function readSkills(root: string, folders: SkillFolder[]) {
  const skills: Skill[] = [];
  const broken: BrokenSkill[] = [];

  for (const folder of folders) {
    const skill = await readSkill(root, folder);
    if ("error" in skill) broken.push(skill);
    else skills.push(skill);
  }
  return { skills, broken };
}
