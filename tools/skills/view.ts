import { extname, join } from "node:path";
import { decodeText } from "../../runtime/config/read_text.ts";
import { messageOf, ToolError } from "../../runtime/lib/errors.ts";
import { isWithin } from "../../runtime/lib/paths.ts";
import {
  FILE_FOLDERS,
  findSkill,
  MAIN_FILE,
  readSkill,
  readSkills,
  type Skill,
  type SkillFolder,
  skillFolders,
} from "./catalog.ts";
import { readSkillFile, splitRelativePath, visibleEntries } from "./files.ts";

/** `categories` is never filtered, so a caller who mistypes one can see which exist. */
export async function listSkills(root: string, disabled: readonly string[], category: string | undefined) {
  const folders = await skillFolders(root);
  const wanted = folders.filter((folder) => !category || isWithin(folder.category ?? "", category));
  const { skills: all, broken } = await readSkills(root, wanted);
  const skills = all.filter((skill) => !isDisabled(skill, disabled));

  return {
    success: true as const,
    skills: skills.map(({ name, description, category }) => ({ name, description, category })),
    categories: [...new Set(folders.flatMap((folder) => folder.category ?? []))],
    count: skills.length,
    broken: broken.map(({ name, category, error }) => ({ name, category, error })),
  };
}

export async function viewSkill(root: string, disabled: readonly string[], name: string, filePath: string | undefined) {
  const folder = await findSkill(root, name);
  if (disabled.length > 0 && isDisabled(await readSkill(root, folder), disabled)) {
    throw new ToolError("denied", `The skill ${folder.name} is turned off by skills.disabled in the config.`);
  }

  const view = filePath ? await viewFile(root, folder, filePath) : await viewInstructions(root, folder);

  return { success: true as const, name: folder.name, ...view };
}

function isDisabled(skill: SkillFolder & Partial<Skill>, disabled: readonly string[]): boolean {
  return disabled.some((name) => [skill.name, skill.path, skill.declaredName].includes(name));
}

async function viewInstructions(root: string, folder: SkillFolder) {
  const skill = await readSkill(root, folder);
  if ("error" in skill) {
    const hint = `With file_path "${MAIN_FILE}", skill_view shows the text unparsed.`;
    throw new ToolError("failed", `The skill is broken. ${skill.error} ${hint}`);
  }

  return {
    description: skill.description,
    content: skill.content,
    path: join(folder.path, MAIN_FILE),
    tags: skill.tags,
    linked_files: await linkedFiles(join(root, folder.path)),
    readiness_status: skill.supported ? "available" as const : "unsupported" as const,
  };
}

async function viewFile(root: string, folder: SkillFolder, filePath: string) {
  const file = join(...splitRelativePath(filePath));
  const bytes = await readSkillFile(root, join(folder.path, file));

  try {
    return { file, file_type: extname(file), content: decodeText(bytes, file), is_binary: false };
  } catch {
    const problem = `${file} is not UTF-8 or UTF-16 text (${bytes.length} bytes), and skill_view reads only text.`;
    throw new ToolError("failed", `${problem} Copy it to the workspace, and use read_file with encoding "base64".`);
  }
}

const MAX_PER_GROUP = 200;

/** A skill's files, grouped by the folder that they are in. Those outside the usual folders are under `other`. */
async function linkedFiles(skillFolder: string): Promise<Record<string, string[]>> {
  const files = (await filesUnder(skillFolder, "")).filter((file) => file !== MAIN_FILE);
  const groups = Map.groupBy(files, (file) => FILE_FOLDERS.find((name) => file.startsWith(`${name}/`)) ?? "other");

  return Object.fromEntries(Array.from(groups, ([group, paths]) => [group, capped(paths)]));
}

async function filesUnder(skillFolder: string, parent: string): Promise<string[]> {
  // An unreadable folder must not prevent viewing the skill's instructions.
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

/** The index is kept small because it is sent with every turn of a chat. */
const MAX_SKILLS = 100;
const MAX_SUMMARY = 120;

/** A line for each skill that works here. It never throws, so that a chat starts whatever the folder holds. */
export async function skillIndex(root: string, disabled: readonly string[]): Promise<string | undefined> {
  try {
    const { skills } = await readSkills(root, await skillFolders(root));
    const usable = skills.filter((skill) => skill.supported && !isDisabled(skill, disabled));
    if (usable.length === 0) return undefined;

    const lines = usable.slice(0, MAX_SKILLS).map(indexLine);
    if (usable.length > MAX_SKILLS) lines.push(`skills_list shows ${usable.length - MAX_SKILLS} more.`);

    return ["SKILLS (if one fits the task, read it first with skill_view)", ...lines].join("\n");
  } catch (error) {
    return `SKILLS could not be read. ${messageOf(error)}`;
  }
}

function indexLine({ path, description }: Skill): string {
  const characters = [...description.replace(/\s+/g, " ")];
  const summary = characters.length > MAX_SUMMARY ? [...characters.slice(0, MAX_SUMMARY - 1), "…"] : characters;

  return `- ${path}: ${summary.join("")}`;
}
