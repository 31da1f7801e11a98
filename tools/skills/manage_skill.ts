import { join } from "node:path";
import { withUnixLineEnds } from "../../runtime/config/read_text.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { applyReplacement } from "../file/patch/apply_replacement.ts";
import { partsOf } from "./confined_path.ts";
import { editSkillFile } from "./edit_skill_file.ts";
import { findSkill } from "./find_skill.ts";
import { checkNewSkill, parseFrontMatter } from "./front_matter.ts";
import { FILE_FOLDERS } from "./linked_files.ts";
import type { ManageRequest } from "./mod.ts";
import { alreadyExists, newSkillPath } from "./new_skill_path.ts";
import { removePath } from "./remove_path.ts";
import { fileExists, noSuchFile } from "./skill_file.ts";
import { MAIN_FILE } from "./skill_folders.ts";

type Action = (
  root: string,
  request: ManageRequest,
  signal: AbortSignal,
) => Promise<{ message: string; path?: string }>;

const ACTIONS: Record<ManageRequest["action"], Action> = {
  async create(root, request, signal) {
    const content = instructionsIn(request);
    const path = await newSkillPath(root, request.name, request.category);

    await editSkillFile(root, join(path, MAIN_FILE), (text) => {
      if (text !== "") throw alreadyExists(path);
      return content;
    }, signal);
    return { message: `Created the skill ${path}.`, path };
  },

  async edit(root, request, signal) {
    if (request.file_path && request.file_path !== MAIN_FILE) {
      throw new ToolError("invalid_arguments", `edit replaces ${MAIN_FILE}. For another file, use write_file.`);
    }

    const content = instructionsIn(request);
    const { path } = await findSkill(root, request.name);

    await editSkillFile(root, join(path, MAIN_FILE), () => content, signal);
    return { message: `Rewrote the skill ${path}.`, path };
  },

  async patch(root, request, signal) {
    const old = withUnixLineEnds(required(request, "old_string"));
    const replacement = withUnixLineEnds(required(request, "new_string"));
    if (old === "") throw new ToolError("invalid_arguments", "old_string is empty. Give the text to replace.");

    const isMain = !request.file_path || request.file_path === MAIN_FILE;
    const path = join((await findSkill(root, request.name)).path, isMain ? MAIN_FILE : linkedFileIn(request));
    if (!await fileExists(root, path)) throw noSuchFile(path);

    await editSkillFile(root, path, (text) => {
      const patched = applyReplacement(text, { old, replacement, all: request.replace_all });
      if (isMain) parseFrontMatter(patched, `the patched ${MAIN_FILE}`);
      return patched;
    }, signal);
    return { message: `Patched ${path}.`, path };
  },

  async delete(root, { name, file_path, absorbed_into }) {
    if (file_path) {
      throw new ToolError("invalid_arguments", "delete removes the whole skill. For one file, use remove_file.");
    }

    const { path } = await findSkill(root, name);
    const heir = absorbed_into ? await findSkill(root, absorbed_into) : undefined;
    if (heir?.path === path) throw new ToolError("invalid_arguments", "absorbed_into must name another skill.");

    await removePath(root, path, { recursive: true });
    return { message: `Deleted the skill ${path}${heir ? `, which is now part of ${heir.path}` : ""}.` };
  },

  async write_file(root, request, signal) {
    const content = required(request, "file_content");
    const path = join((await findSkill(root, request.name)).path, linkedFileIn(request));

    // A file that exists keeps its own line ends.
    await editSkillFile(root, path, (text) => text === "" ? content : withUnixLineEnds(content), signal);
    return { message: `Wrote ${path}.`, path };
  },

  async remove_file(root, request) {
    const path = join((await findSkill(root, request.name)).path, linkedFileIn(request));

    await removePath(root, path, { recursive: false });
    return { message: `Removed ${path}.` };
  },
};

export async function manageSkill(root: string, request: ManageRequest, signal: AbortSignal) {
  return { success: true as const, ...await ACTIONS[request.action](root, request, signal) };
}

function required(
  request: ManageRequest,
  name: "content" | "old_string" | "new_string" | `file_${"path" | "content"}`,
) {
  const value = request[name];
  if (value === undefined) throw new ToolError("invalid_arguments", `${request.action} needs ${name}.`);
  return value;
}

function instructionsIn(request: ManageRequest): string {
  const content = withUnixLineEnds(required(request, "content")).trimStart();
  checkNewSkill(content, MAIN_FILE);
  return content;
}

function linkedFileIn(request: ManageRequest): string {
  const [folder = "", ...rest] = partsOf(required(request, "file_path"));

  if (!FILE_FOLDERS.includes(folder) || rest.length === 0) {
    const advice = `To change ${MAIN_FILE}, use patch or edit.`;
    throw new ToolError("invalid_arguments", `file_path must be under one of: ${FILE_FOLDERS.join(", ")}. ${advice}`);
  }
  return join(folder, ...rest);
}
