const PYTHON = `# Every tool is a function on \`tools\`.
entries = tools.list_files(path=".")["entries"]

for entry in entries[:20]:
    print(entry["type"], entry["path"])

# The last expression is the result.
{"entries": len(entries)}
`;

const JAVASCRIPT = `// Every tool is a function on \`tools\`.
const { entries } = await tools.list_files({ path: "." });

for (const entry of entries.slice(0, 20)) {
  console.log(entry.type, entry.path);
}

return { entries: entries.length };
`;

/**
 * A script to start from.
 * @param {string} language
 */
export function exampleIn(language) {
  return language === "python" ? PYTHON : JAVASCRIPT;
}
