import { extname, join } from "node:path";
import { decodeText } from "../../runtime/config/read_text.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { partsOf } from "./confined_path.ts";
import { findSkill } from "./find_skill.ts";
import { linkedFiles } from "./linked_files.ts";
import { readSkill } from "./read_skill.ts";
import { readSkillFile } from "./skill_file.ts";
import { MAIN_FILE, type SkillFolder } from "./skill_folders.ts";

export async function viewSkill(root: string, name: string, filePath: string | undefined) {
  const folder = await findSkill(root, name);
  const view = filePath ? await viewFile(root, folder, filePath) : await viewInstructions(root, folder);

  return { success: true as const, name: folder.name, ...view };
}

async function viewInstructions(root: string, folder: SkillFolder) {
  const skill = await readSkill(root, folder);
  if ("error" in skill) {
    const advice = `With file_path "${MAIN_FILE}", skill_view shows the text unparsed.`;
    throw new ToolError("failed", `The skill is broken. ${skill.error} ${advice}`);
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
  const file = join(...partsOf(filePath));
  const bytes = await readSkillFile(root, join(folder.path, file));

  try {
    return { file, file_type: extname(file), content: decodeText(bytes, file), is_binary: false };
  } catch {
    const problem = `${file} is not UTF-8 or UTF-16 text (${bytes.length} bytes), and skill_view reads only text.`;
    throw new ToolError("failed", `${problem} Copy it to the workspace, and use read_file with encoding "base64".`);
  }
}
