import { join } from "node:path";
import { testRuntime } from "../../support/runtime.ts";

export function skillText(name, { description = `About ${name}.`, more = "", body = "Do it.\n" } = {}) {
  return `---\nname: ${name}\ndescription: ${description}\n${more}---\n${body}`;
}

/** A runtime whose skills folder starts with `files`. */
export async function withSkills(files = {}, options = {}) {
  const homeFiles = Object.fromEntries(Object.entries(files).map(([path, content]) => [`skills/${path}`, content]));
  const t = await testRuntime({ toolsets: ["skills"], homeFiles, ...options });
  const pathOf = (path) => join(t.home, "skills", path);

  return {
    ...t,
    pathOf,
    list: (category) => t.call("skills_list", { category }),
    view: (name, file_path) => t.call("skill_view", { name, file_path }),
    manage: (action, name, rest) => t.call("skill_manage", { action, name, ...rest }),
    text: (path) => Deno.readTextFile(pathOf(path)),
    namesIn: (path) => Array.from(Deno.readDirSync(pathOf(path)), ({ name }) => name).sort(),
  };
}
