// Stream the sensor CSV through csv-parse and report each sensor's range.
import { createReadStream } from "node:fs";
import { parse } from "csv-parse";

const sensors = {};
for await (const row of createReadStream("data/sensors.csv").pipe(parse({ columns: true, cast: true }))) {
  const sensor = (sensors[row.sensor] ??= { min: Infinity, max: -Infinity, missing: 0 });
  if (row.temperature === "") {
    sensor.missing++;
    continue;
  }
  sensor.min = Math.min(sensor.min, row.temperature);
  sensor.max = Math.max(sensor.max, row.temperature);
}
console.log(JSON.stringify(sensors, null, 2));
