import { dirname, join } from "node:path";
import { withUnixLineEnds } from "../../runtime/config/read_text.ts";
import { rewriteFile } from "../../runtime/config/rewrite_file.ts";
import { ToolError } from "../../runtime/lib/errors.ts";
import { exceedsBytes } from "../../runtime/lib/limits.ts";
import { isWithin } from "../../runtime/lib/paths.ts";
import { applyReplacement } from "../file/patch/apply_replacement.ts";
import { MismatchError } from "../file/patch/mismatch_error.ts";
import { FILE_FOLDERS, findSkill, MAIN_FILE, skillFolders } from "./catalog.ts";
import { fileExists, lstat, lstatWithoutLinks, MAX_FILE_BYTES, noSuchFile, splitRelativePath } from "./files.ts";
import { checkNewSkill, parseFrontMatter } from "./front_matter.ts";

interface ManageRequest {
  action: "create" | "patch" | "edit" | "delete" | "write_file" | "remove_file";
  name: string;
  replace_all: boolean;
  content?: string;
  old_string?: string;
  new_string?: string;
  category?: string;
  file_path?: string;
  file_content?: string;
  absorbed_into?: string;
}

type Action = (
  root: string,
  request: ManageRequest,
  signal: AbortSignal,
) => Promise<{ message: string; path?: string }>;

const ACTIONS: Record<ManageRequest["action"], Action> = {
  async create(root, request, signal) {
    const content = checkedInstructions(request);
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

    const content = checkedInstructions(request);
    const { path } = await findSkill(root, request.name);

    await editSkillFile(root, join(path, MAIN_FILE), () => content, signal);
    return { message: `Rewrote the skill ${path}.`, path };
  },

  async patch(root, request, signal) {
    const old = withUnixLineEnds(required(request, "old_string"));
    const replacement = withUnixLineEnds(required(request, "new_string"));
    if (old === "") throw new ToolError("invalid_arguments", "old_string is empty. Give the text to replace.");

    const isMain = !request.file_path || request.file_path === MAIN_FILE;
    const path = join((await findSkill(root, request.name)).path, isMain ? MAIN_FILE : checkedFilePath(request));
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
    const successor = absorbed_into ? await findSkill(root, absorbed_into) : undefined;
    if (successor?.path === path) throw new ToolError("invalid_arguments", "absorbed_into must name another skill.");

    await removePath(root, path, { recursive: true });
    return { message: `Deleted the skill ${path}${successor ? `, which is now part of ${successor.path}` : ""}.` };
  },

  async write_file(root, request, signal) {
    const content = required(request, "file_content");
    const path = join((await findSkill(root, request.name)).path, checkedFilePath(request));

    // A file that exists keeps its own line ends.
    await editSkillFile(root, path, (text) => text === "" ? content : withUnixLineEnds(content), signal);
    return { message: `Wrote ${path}.`, path };
  },

  async remove_file(root, request) {
    const path = join((await findSkill(root, request.name)).path, checkedFilePath(request));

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

function checkedInstructions(request: ManageRequest): string {
  const content = withUnixLineEnds(required(request, "content")).trimStart();
  checkNewSkill(content, MAIN_FILE);
  return content;
}

function checkedFilePath(request: ManageRequest): string {
  const [folder = "", ...rest] = splitRelativePath(required(request, "file_path"));

  if (!FILE_FOLDERS.includes(folder) || rest.length === 0) {
    const hint = `To change ${MAIN_FILE}, use patch or edit.`;
    throw new ToolError("invalid_arguments", `file_path must be under one of: ${FILE_FOLDERS.join(", ")}. ${hint}`);
  }
  return join(folder, ...rest);
}

const FOLDER_NAME = /^(?!node_modules$)[a-z0-9][a-z0-9._-]{0,63}$/;

/** The folder for a new skill, where it neither hides another skill nor is hidden by one. */
async function newSkillPath(root: string, name: string, category: string | undefined): Promise<string> {
  const parts = [...category ? category.split("/") : [], name];

  if (!parts.every((part) => FOLDER_NAME.test(part))) {
    const subject = FOLDER_NAME.test(name) ? `category ${JSON.stringify(category)}` : `name ${JSON.stringify(name)}`;
    const rule = `up to 64 lower-case letters, digits, "-", "_" and ".", starting with a letter or a digit`;
    throw new ToolError("invalid_arguments", `The ${subject} is not allowed. Use ${rule}.`);
  }

  const path = parts.join("/");
  for (const other of await skillFolders(root)) {
    if (other.name === name) throw alreadyExists(other.path);

    if (isWithin(path, other.path)) {
      throw new ToolError("invalid_arguments", `${other.path} is a skill or a link. Choose another category.`);
    }
    if (isWithin(other.path, path)) {
      throw new ToolError("invalid_arguments", `${path} is a category. Choose another name.`);
    }
  }
  return path;
}

function alreadyExists(path: string): ToolError {
  return new ToolError("invalid_arguments", `The skill ${path} exists. Patch or edit it, or choose another name.`);
}

/** Replaces a file's text with `edit(text)`. The text of a new file is empty. */
async function editSkillFile(
  root: string,
  path: string,
  edit: (text: string) => string,
  signal: AbortSignal,
): Promise<void> {
  const checkedEdit = (text: string) => checkReadable(edit(text), path);

  // The edit is checked first, because failing under the lock would leave the new file's folders behind.
  if (!await fileExists(root, path)) checkedEdit("");

  await rewriteFile(join(root, path), checkedEdit, { signal }).catch((error) => {
    if (error?.cause instanceof MismatchError) throw new ToolError("failed", `${path}: ${error.cause.message}`);
    throw error?.cause instanceof ToolError ? error.cause : error;
  });
}

/** Throws for text that could not be read back. */
function checkReadable(text: string, path: string): string {
  if (exceedsBytes(text, MAX_FILE_BYTES)) {
    throw new ToolError("limit_exceeded", `${path} would be over 1 MiB. Split it into files under references/.`);
  }
  if (text.includes("\0")) {
    throw new ToolError("invalid_arguments", `${path} would have a NUL character. Only text can be written.`);
  }
  return text;
}

/** Removes a file, a folder or a link itself, and then the folders that this leaves empty. */
async function removePath(root: string, path: string, { recursive }: { recursive: boolean }): Promise<void> {
  const parent = dirname(path);
  if (parent !== ".") await lstatWithoutLinks(root, parent);

  const info = await lstat(join(root, path));
  if (!info || (info.isDirectory && !recursive)) throw noSuchFile(path);
  await Deno.remove(join(root, path), { recursive });

  for (let folder = parent; folder !== "."; folder = dirname(folder)) {
    const wasEmpty = await Deno.remove(join(root, folder)).then(() => true, () => false);
    if (!wasEmpty) return;
  }
}
