const slug = (title) =>
  title.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().replace(/[^\p{L}\d]+/gu, "-").replace(/-$/, "");
const { content } = await tools.read_file({ path: "docs/guide.md" });

for (const [, hashes, title] of content.matchAll(/^(#+) (.*)$/gm)) {
  const graphemes = [...new Intl.Segmenter().segment(title)].length;
  console.log(`${"  ".repeat(hashes.length - 1)}- [${title}](#${slug(title)})`, title.length, graphemes);
}

const counts = content.toLowerCase().match(/\p{L}+/gu).reduce(
  (all, word) => all.set(word, (all.get(word) || 0) + 1),
  new Map(),
);
console.log([...counts].sort(([a, m], [b, n]) => n - m || a.localeCompare(b)));
