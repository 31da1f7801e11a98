// Count the orders per week in March and the working days that the data covers.
import { readFileSync } from "node:fs";
import { parse } from "csv-parse/sync";
import { differenceInBusinessDays, format, isSameMonth, max, min, parseISO, startOfISOWeek } from "date-fns";

const dates = parse(readFileSync("data/sales.csv"), { columns: true }).map((row) => parseISO(row.date));
const weeks = new Map();
for (const date of dates.filter((d) => isSameMonth(d, new Date(2024, 2, 1)))) {
  const week = format(startOfISOWeek(date), "'W'II, MMM do");
  weeks.set(week, (weeks.get(week) ?? 0) + 1);
}
weeks.forEach((count, week) => console.log(week.padEnd(14), "#".repeat(count)));
console.log("Working days:", differenceInBusinessDays(max(dates), min(dates)));
