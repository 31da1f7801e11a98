// Sort a copy of the data folder into subfolders by file type.
import fs from "node:fs/promises";
import os from "node:os";
import path from "node:path";
import { parseArgs } from "node:util";

const { values } = parseArgs({ options: { source: { type: "string" } } });
const folder = await fs.mkdtemp(path.join(os.tmpdir(), "organise-"));
try {
  await fs.cp(values.source ?? "data", folder, { recursive: true });
  for (const name of await fs.readdir(folder)) {
    const target = path.join(folder, path.extname(name).slice(1));
    await fs.mkdir(target, { recursive: true });
    await fs.rename(path.join(folder, name), path.join(target, name));
  }
  console.log((await fs.readdir(folder, { recursive: true })).sort().join("\n"));
  await fs.access(path.join(folder, "sales.csv")).catch((error) => console.log("Old path:", error.code));
} finally {
  await fs.rm(folder, { recursive: true, force: true });
}
