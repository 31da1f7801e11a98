// Search the source files for leftovers such as var, console.log and bare except.
import { readFile } from "node:fs/promises";
import { glob } from "glob";

const rules = { "no-var": /\bvar\s/, "no-console": /console\.log/, "bare-except": /except:/ };
const files = await glob("project/**/*.{js,py}", { ignore: "**/node_modules/**" });
for (const file of files.sort()) {
  (await readFile(file, "utf8")).split("\n").forEach((line, index) => {
    for (const [rule, pattern] of Object.entries(rules)) {
      if (pattern.test(line)) console.log(`${file}:${index + 1} ${rule}`);
    }
  });
}
console.log(`Checked ${files.length} files`);
