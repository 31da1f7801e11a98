// Read the access log line by line and count status codes and failing paths.
import { createReadStream } from "node:fs";
import readline from "node:readline";

const statuses = new Map();
const failing = new Set();
const lines = readline.createInterface({ input: createReadStream("logs/access.log"), crlfDelay: Infinity });
for await (const line of lines) {
  const { path, status } = line.match(/"\w+ (?<path>\S+)[^"]*" (?<status>\d{3})/).groups;
  statuses.set(status, (statuses.get(status) ?? 0) + 1);
  if (status >= 500) failing.add(path);
}
console.log(statuses);
console.log("Failing paths:", [...failing].sort());
