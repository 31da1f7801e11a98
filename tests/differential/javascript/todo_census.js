const { matches } = await tools.search_files({ pattern: "TODO|FIXME", path: "src" });

console.group("Open items");
for (const match of matches) {
  const [, kind, owner = "nobody"] = /(TODO|FIXME)(?:\((\w+)\))?/.exec(match.content);
  console.group(`${match.path}:${match.line}`);
  console.info({ kind, owner, text: match.content.repeat(3) });
  console.count(kind);
  console.groupEnd();
}
console.groupEnd();

console.countReset("TODO");
console.count("TODO");
console.debug("total", matches.length);
