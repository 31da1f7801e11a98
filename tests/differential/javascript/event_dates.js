const { content } = await tools.read_file({ path: "data/events.jsonl" });
const events = [];

for (const [index, line] of content.trim().split("\n").entries()) {
  try {
    events.push(JSON.parse(line));
  } catch (error) {
    console.log(`line ${index + 1} skipped: ${error.name}`);
  }
}

const newYork = new Intl.DateTimeFormat("en-GB", {
  dateStyle: "medium",
  timeStyle: "short",
  timeZone: "America/New_York",
});
const relative = new Intl.RelativeTimeFormat("en", { numeric: "auto" });

for (const { at, kind } of events) {
  const date = new Date(at);
  const days = Math.round((date - Date.UTC(2024, 2, 11)) / 86_400_000);
  console.log(kind, date, newYork.format(date), relative.format(days, "day"));
  console.log(date.toLocaleDateString("en-US", { weekday: "long", month: "short", day: "numeric", timeZone: "UTC" }));
}
console.log(newYork.formatToParts(0).slice(0, 3), new Date("nonsense").toLocaleDateString());
