// Scrape the shop's first page and the table in the local report with cheerio.
import { readFileSync } from "node:fs";
import * as cheerio from "cheerio";

const base = readFileSync("site_url.txt", "utf8").trim();
const $ = cheerio.load(await (await fetch(`${base}/shop`)).text());
$(".product").each((_, card) => {
  const note = $(card).hasClass("sold-out") ? " (sold out)" : "";
  console.log(`${$(card).data("id")}. ${$(card).find("h2").text()} ${$(card).find(".price").text()}${note}`);
});

const report = cheerio.load(readFileSync("docs/report.html", "utf8"));
for (const row of report("#results tbody tr")) {
  console.log(report(row).children().map((_, cell) => report(cell).text()).get().join(" | "));
}
