// Total the revenue per region from the sales CSV.
const fs = require("fs");

const [header, ...lines] = fs.readFileSync("data/sales.csv", "utf8").trim().split("\n");
const columns = header.split(",");
const rows = lines.map((line) => Object.fromEntries(line.split(",").map((value, i) => [columns[i], value])));

const totals = {};
for (const row of rows) totals[row.region] = (totals[row.region] ?? 0) + row.quantity * row.unit_price;
for (const [region, total] of Object.entries(totals).sort((a, b) => b[1] - a[1])) {
  console.log(region.padEnd(6), total.toLocaleString("en-US", { minimumFractionDigits: 2 }).padStart(10));
}
