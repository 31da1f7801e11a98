import { dirname, join } from "node:path";
import { inspect, lstat } from "./confined_path.ts";
import { noSuchFile } from "./skill_file.ts";

/** Removes a file, a folder or a link itself, and then the folders that this leaves empty. */
export async function removePath(root: string, path: string, { recursive }: { recursive: boolean }): Promise<void> {
  const parent = dirname(path);
  if (parent !== ".") await inspect(root, parent);

  const info = await lstat(join(root, path));
  if (!info || (info.isDirectory && !recursive)) throw noSuchFile(path);
  await Deno.remove(join(root, path), { recursive });

  for (let folder = parent; folder !== "."; folder = dirname(folder)) {
    const wasEmpty = await Deno.remove(join(root, folder)).then(() => true, () => false);
    if (!wasEmpty) return;
  }
}
