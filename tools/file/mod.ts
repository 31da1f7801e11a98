import { Locks } from "../../runtime/lib/locks.ts";
import type { Tool } from "../../runtime/tool/tool.ts";
import { listFiles } from "./list_files.ts";
import { patch } from "./patch.ts";
import { readFile } from "./read_file.ts";
import { searchFiles } from "./search_files.ts";
import { writeFile } from "./write_file.ts";

export function fileTools(): Tool[] {
  const locks = new Locks();
  return [readFile(), writeFile(locks), patch(locks), searchFiles(), listFiles()].map((tool) => ({
    ...tool,
    usesMachine: true,
  }));
}
