import { Locks } from "../../runtime/lib/locks.ts";
import type { Secrets } from "../../runtime/lib/secrets.ts";
import type { Tool } from "../../runtime/tool/tool.ts";
import { listFiles } from "./list_files.ts";
import { patch } from "./patch.ts";
import { readFile } from "./read_file.ts";
import { type SearchDeps, searchFiles } from "./search_files.ts";
import { writeFile } from "./write_file.ts";

export function fileTools({ secrets, ...search }: SearchDeps & { secrets: Secrets }): Tool[] {
  const locks = new Locks();
  return [readFile(), writeFile(locks, secrets), patch(locks), searchFiles(search), listFiles()].map((tool) => ({
    ...tool,
    usesMachine: true,
  }));
}
