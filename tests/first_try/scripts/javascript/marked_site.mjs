// Convert the Markdown documents to HTML pages and print their outlines.
import fs from "node:fs";
import path from "node:path";
import { marked } from "marked";

fs.mkdirSync("public/docs", { recursive: true });
for (const name of fs.readdirSync("docs").filter((n) => n.endsWith(".md")).sort()) {
  const source = fs.readFileSync(path.join("docs", name), "utf8").replace(/^---\n[\s\S]*?\n---\n/, "");
  const target = path.join("public/docs", `${path.basename(name, ".md")}.html`);
  fs.writeFileSync(target, marked.parse(source));
  console.log(`${target}: ${fs.readFileSync(target, "utf8").match(/<a /g).length} links`);
  for (const token of marked.lexer(source)) {
    if (token.type === "heading") console.log("  ".repeat(token.depth) + token.text);
  }
}
