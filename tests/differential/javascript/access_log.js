const { content } = await tools.read_file({ path: "logs/access.log" });
const LINE = /^(?<ip>\S+) \[(?<at>.+?)\] "(?<method>\w+) (?<target>\S+)" (?<status>\d+) (?<ms>\d+)ms$/gm;
const hits = Array.from(content.matchAll(LINE), (match) => match.groups);

const byPath = new Map();
for (const { target, ms } of hits) {
  const url = new URL(target, "https://shop.test");
  byPath.set(url.pathname, [...(byPath.get(url.pathname) ?? []), Number(ms)]);
  if (url.search) console.log(url.searchParams, url.searchParams.getAll("tag"), Object.fromEntries(url.searchParams));
}

console.log(byPath, byPath.keys());
console.log(hits[0]);
console.log("errors: %d of %i (%s%%)", hits.filter((hit) => hit.status >= 400).length, hits.length, (40).toFixed(1));
