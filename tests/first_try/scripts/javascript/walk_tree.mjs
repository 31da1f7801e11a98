// Walk the project and count the lines of every file.
import { readdir, readFile } from "node:fs/promises";
import path from "node:path";

async function* walk(folder) {
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    const full = path.join(folder, entry.name);
    if (entry.isDirectory()) yield* walk(full);
    else yield full;
  }
}

const files = [];
for await (const file of walk("project")) files.push(file);
const rows = await Promise.all(files.sort().map(async (file) => ({
  file: path.relative("project", file),
  lines: (await readFile(file, "utf8")).trimEnd().split("\n").length,
})));
for (const { file, lines } of rows) console.log(String(lines).padStart(4), file);
