import type { FileBackend } from "../../backends/files/file_backend.ts";
import type { FileSearch } from "../../backends/files/file_search.ts";
import type { Tool, ToolContext } from "../../runtime/tool.ts";
import { Locks } from "../../runtime/locks.ts";
import { listFiles } from "./list_files.ts";
import { patch } from "./patch.ts";
import { readFile } from "./read_file.ts";
import { searchFiles } from "./search_files.ts";
import { writeFile } from "./write_file.ts";

export { resolvePath } from "./paths.ts";

export interface FileToolNeeds {
  /** The backend that serves one call. */
  files: (context: ToolContext) => FileBackend;
  search: (context: ToolContext) => FileSearch;
  /** What `~` stands for. */
  home: string;
}

/** The `file` toolset. */
export function fileTools(needs: FileToolNeeds): Tool[] {
  const locks = new Locks();
  return [readFile(needs), writeFile(needs, locks), patch(needs, locks), searchFiles(needs), listFiles(needs)];
}
