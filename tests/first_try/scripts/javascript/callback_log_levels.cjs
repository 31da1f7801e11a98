// Count the log levels with an event emitter and append a summary to a report file.
const { EventEmitter } = require("events");
const fs = require("fs");

const counts = {};
const log = new EventEmitter();
log.on("entry", (level) => (counts[level] = (counts[level] || 0) + 1));
log.once("ERROR", (line) => process.stdout.write(`First error: ${line}\n`));

fs.readFile("logs/app.log", "utf8", (error, text) => {
  if (error) throw error;
  for (const [line, level] of text.matchAll(/^\S+ \S+ (INFO|WARNING|ERROR) .*$/gm)) {
    log.emit("entry", level);
    log.emit(level, line);
  }
  fs.appendFile("summary.jsonl", JSON.stringify(counts) + "\n", (error) => {
    if (error) throw error;
    console.log(JSON.parse(fs.readFileSync("summary.jsonl", "utf8")));
  });
});
