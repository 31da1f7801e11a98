import { ToolError } from "../../runtime/lib/errors.ts";
import { isWithin } from "../../runtime/lib/paths.ts";
import { skillFolders } from "./skill_folders.ts";

const FOLDER_NAME = /^(?!node_modules$)[a-z0-9][a-z0-9._-]{0,63}$/;

/** The folder for a new skill, where it neither hides another skill nor is hidden by one. */
export async function newSkillPath(root: string, name: string, category: string | undefined): Promise<string> {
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

export function alreadyExists(path: string): ToolError {
  return new ToolError("invalid_arguments", `The skill ${path} exists. Patch or edit it, or choose another name.`);
}
