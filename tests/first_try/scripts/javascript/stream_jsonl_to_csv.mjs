// Convert the purchases in a JSON Lines file to CSV with streams.
import fs from "node:fs";
import { Transform } from "node:stream";
import { pipeline } from "node:stream/promises";

let rest = "";
const toCsv = new Transform({
  transform(chunk, _encoding, done) {
    const lines = (rest + chunk).split("\n");
    rest = lines.pop();
    for (const event of lines.map((line) => JSON.parse(line))) {
      if (event.type === "purchase") this.push(`${event.ts},${event.user},${event.props.device}\n`);
    }
    done();
  },
});

await pipeline(fs.createReadStream("data/events.jsonl", { highWaterMark: 512 }), toCsv, fs.createWriteStream("out.csv"));
console.log(fs.readFileSync("out.csv", "utf8"));
