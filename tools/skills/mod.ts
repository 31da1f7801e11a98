import { z } from "zod";
import { Locks } from "../../runtime/lib/locks.ts";
import { dataFolderOf } from "../../runtime/tool/owner_data.ts";
import type { Scope } from "../../runtime/tool/scope.ts";
import { defineTool, type Tool } from "../../runtime/tool/tool.ts";

const success = z.literal(true);
const name = z.string().min(1).describe("The skill's name; or category/name, if two share it.");
const listed = { name: z.string(), category: z.string().nullable() };

const manageInput = z.strictObject({
  action: z.enum(["create", "patch", "edit", "delete", "write_file", "remove_file"]),
  name,
  content: z.string().optional().describe(
    "For create and edit, all of SKILL.md: YAML front matter with name and description, then the instructions.",
  ),
  old_string: z.string().optional().describe("For patch, the text to replace."),
  new_string: z.string().optional().describe("For patch, what takes its place."),
  replace_all: z.boolean().default(false),
  category: z.string().optional().describe("For create, a folder to group the skill in."),
  file_path: z.string().optional().describe(
    "A file under references/, templates/, scripts/ or assets/. Without it, patch changes SKILL.md.",
  ),
  file_content: z.string().optional().describe("For write_file."),
  absorbed_into: z.string().optional().describe("For delete, the skill that now covers this one. It must exist."),
});

export const skillsConfig = z.strictObject({
  disabled: z.array(z.string()).default([]).describe("The names of skills that are neither listed nor shown."),
}).prefault({});

/** The `skills` toolset. Each owner has its own skills. */
export function skillsTools({ home, disabled = [] }: { home: string; disabled?: readonly string[] }): Tool[] {
  const rootOf = ({ principal }: Scope) => `${dataFolderOf(principal, home)}/skills`;
  const locks = new Locks();

  const list = defineTool({
    name: "skills_list",
    description: "List the saved skills, which are instructions for kinds of task. Read one with skill_view.",
    effects: ["read"],
    input: z.strictObject({ category: z.string().optional().describe("List only this category.") }),
    output: z.object({
      success,
      skills: z.array(z.object({ ...listed, description: z.string() })),
      categories: z.array(z.string()),
      count: z.int(),
      broken: z.array(z.object({ ...listed, error: z.string() })).describe("The skills that could not be read."),
    }),
    briefing: async (scope) => (await import("./view.ts")).skillIndex(rootOf(scope), disabled),
    run: async ({ category }, { scope }) => (await import("./view.ts")).listSkills(rootOf(scope), disabled, category),
  });

  const view = defineTool({
    name: "skill_view",
    description: "Read a skill's instructions and the names of its files; or, with file_path, one of those files.",
    effects: ["read"],
    input: z.strictObject({ name, file_path: z.string().optional().describe("As linked_files shows it.") }),
    output: z.object({
      success,
      name: z.string(),
      content: z.string(),
      description: z.string().optional(),
      path: z.string().optional(),
      tags: z.array(z.string()).optional(),
      linked_files: z.record(z.string(), z.array(z.string())).optional(),
      readiness_status: z.enum(["available", "unsupported"]).optional(),
      file: z.string().optional(),
      file_type: z.string().optional(),
      is_binary: z.boolean().optional().describe("Never true: viewing a binary file is an error."),
    }),
    run: async ({ name, file_path }, { scope }) =>
      (await import("./view.ts")).viewSkill(rootOf(scope), disabled, name, file_path),
  });

  const manage = defineTool({
    name: "skill_manage",
    description: "Create, change or delete a skill or one of its files. Save a method that took effort to find and " +
      "will be needed again, and patch a skill that proves wrong.",
    effects: ["read", "write"],
    input: manageInput,
    output: z.object({ success, message: z.string(), path: z.string().optional() }),
    writtenText: ({ content, new_string, file_content }) => [content, new_string, file_content],
    // Each action reads before it writes, so they run one at a time.
    run(request, { scope, signal }) {
      const root = rootOf(scope);
      return locks.hold([root], signal, async () => (await import("./manage.ts")).manageSkill(root, request, signal));
    },
  });

  return [list, view, manage];
}
