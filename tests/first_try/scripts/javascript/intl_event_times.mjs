// Show the first purchases in each office's local time, and sort the cities for a German reader.
import fs from "fs";

const purchases = fs.readFileSync("data/events.jsonl", "utf8").trim().split("\n")
  .map((line) => JSON.parse(line))
  .filter((event) => event.type === "purchase");
const offices = { Zürich: "Europe/Zurich", Ōsaka: "Asia/Tokyo", "São Paulo": "America/Sao_Paulo" };

for (const city of Object.keys(offices).sort(new Intl.Collator("de").compare)) {
  const clock = new Intl.DateTimeFormat("en-GB", { timeZone: offices[city], hour: "2-digit", minute: "2-digit" });
  console.log(`${city}: ${purchases.slice(0, 3).map((event) => clock.format(new Date(event.ts))).join(", ")}`);
}
