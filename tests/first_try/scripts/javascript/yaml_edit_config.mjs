// Change a few values in the YAML configuration while keeping its layout.
import fs from "node:fs/promises";
import YAML from "yaml";

const file = "config/app.yaml";
const doc = YAML.parseDocument(await fs.readFile(file, "utf8"));
doc.setIn(["app", "debug"], false);
doc.setIn(["database", "pool", "max"], 20);
doc.addIn(["features"], "audit");
doc.commentBefore = " Tuned for staging";
await fs.writeFile(file, doc.toString());
console.log(await fs.readFile(file, "utf8"));
