const { content } = await tools.read_file({ path: "data/sales.csv" });
const split = (line) =>
  [...line.matchAll(/(?:^|,)(?:"((?:[^"]|"")*)"|([^,]*))/g)].map((m) => m[1]?.replaceAll('""', '"') ?? m[2]);
const [header, ...lines] = content.trim().split("\n").map(split);
const rows = lines.map((cells) => Object.fromEntries(header.map((name, i) => [name, cells[i]])));

const money = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" });
const totals = {};
for (const row of rows) totals[row.region] = (totals[row.region] ?? 0) + row.units * row.price;

for (const [region, total] of Object.entries(totals).sort((a, b) => b[1] - a[1])) {
  console.log(
    region.padEnd(8),
    money.format(total).padStart(12),
    total.toLocaleString("de-DE"),
    total.toLocaleString(),
  );
}
console.log(rows.filter((row) => row.region === inputs.region));
console.table(rows, ["product", "units"]);
