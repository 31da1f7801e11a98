import { basename, dirname, join } from "node:path";
import { decodeText, systemReason } from "../../runtime/config/read_text.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { nearest } from "../../runtime/lib/nearest.ts";
import { fileExists, readSkillFile, visibleEntries } from "./files.ts";
import type { FrontMatter } from "./front_matter.ts";

export const MAIN_FILE = "SKILL.md";

/** The folders in which a skill keeps its other files. */
export const FILE_FOLDERS = ["references", "templates", "scripts", "assets"];

export interface SkillFolder {
  /** Relative to the skills folder. */
  path: string;
  name: string;
  category: string | null;
}

/** Every skill below `root`. Links and unreadable folders are included, so that reading them reports the problem. */
export async function skillFolders(root: string): Promise<SkillFolder[]> {
  const paths = await findSkillPaths(await visibleEntries(root), root, "");

  return paths.map((path) => ({ path, name: basename(path), category: path.includes("/") ? dirname(path) : null }));
}

async function findSkillPaths(entries: Deno.DirEntry[], root: string, parent: string): Promise<string[]> {
  const found = await Promise.all(entries.map(async ({ name, isDirectory, isSymlink }) => {
    const path = join(parent, name);
    if (!isDirectory) return isSymlink ? [path] : [];

    const inside = await visibleEntries(join(root, path)).catch(() => undefined);
    return !inside || inside.some(isMainFile) ? [path] : findSkillPaths(inside, root, path);
  }));
  return found.flat();
}

/** Ignores case, so that a misspelled file is reported instead of skipped. */
function isMainFile({ name }: Deno.DirEntry): boolean {
  return name.toLowerCase() === MAIN_FILE.toLowerCase();
}

/** This system, as the `platforms` of a skill spell it. */
const PLATFORM = Deno.build.os === "darwin" ? "macos" : Deno.build.os;

export interface Skill extends SkillFolder, Pick<FrontMatter, "description" | "tags"> {
  /** The name in the front matter, which need not be the folder's. */
  declaredName: string | undefined;
  supported: boolean;
  content: string;
}

interface BrokenSkill extends SkillFolder {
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

/** Reads them one at a time, because a large collection could exhaust the file descriptors. */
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

/** Matches by path, then folder name, then declared name. `name` is only compared, and never used as a path. */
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
