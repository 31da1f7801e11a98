import { join } from "node:path";
import { writeFiles } from "../support/runtime.ts";

/** Makes a workspace hold these files, and nothing that an earlier pipeline left. */
export async function refill(workspace, files) {
  for (const { name } of Deno.readDirSync(workspace)) await Deno.remove(join(workspace, name), { recursive: true });
  await writeFiles(workspace, files);
}
