async function* pages(pattern, limit) {
  for (let offset = 0;; offset += limit) {
    const page = await tools.search_files({ pattern, limit, offset });
    yield page.matches;
    if (!page.truncated) return;
  }
}

let number = 0;
for await (const matches of pages("2024-03", 4)) {
  process.stdout.write(`page ${++number}: `);
  console.log(matches.map(({ path, line }) => `${path}:${line}`));
}

const plural = new Intl.PluralRules("en", { type: "ordinal" });
console.log(number, plural.select(number), (number / 7).toLocaleString("en", { style: "percent" }));
