import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { on, once } from "node:events";
import fs from "node:fs";
import { performance as clock } from "node:perf_hooks";
import readline from "node:readline";
import { createInterface } from "node:readline/promises";
import { Readable, Transform } from "node:stream";
import { json, text } from "node:stream/consumers";
import { finished, pipeline } from "node:stream/promises";
import { StringDecoder } from "node:string_decoder";
import { isatty } from "node:tty";
import { promisify } from "node:util";
import zlib from "node:zlib";

const events = [];
const log = fs.createWriteStream("big.log");
for (const name of ["open", "ready", "finish", "close"]) log.on(name, () => events.push(name));
for (let n = 0; n < 6000; n++) if (!log.write(`${n} é€😀 line\r\n`)) await once(log, "drain");
await finished(log.end("last"));
console.log(events, log.bytesWritten, log.path);

const lines = [];
for await (const line of createInterface({ input: fs.createReadStream("big.log"), crlfDelay: Infinity })) {
  lines.push(line);
}
console.log(lines.length, lines.filter((line) => !/^\d+ é€😀 line$/.test(line)));

const reader = readline.createInterface({ input: fs.createReadStream("data/sales.csv", "utf8") });
reader.on("line", (line) => console.log(line.length));
await once(reader, "close");

try {
  for await (const line of readline.createInterface({ input: fs.createReadStream("none") })) console.log(line);
} catch ({ message }) {
  console.log(message);
}
console.log((await once(fs.createWriteStream("no/folder"), "error"))[0].code);

const upper = new Transform({ transform: (chunk, _encoding, done) => done(null, String(chunk).toUpperCase()) });
await pipeline(fs.createReadStream("data/sales.csv", { start: 5, end: 30 }), upper, fs.createWriteStream("upper.txt"));
await pipeline(Readable.from(["+", "more\n"]), fs.createWriteStream("upper.txt", { flags: "a" }));
const shown = fs.createReadStream("upper.txt");
shown.pipe(process.stdout);
await once(shown, "close");

await pipeline(fs.createReadStream("big.log"), zlib.createGzip(), fs.createWriteStream("big.gz"));
const hash = createHash("sha256");
await pipeline(fs.createReadStream("big.gz"), zlib.createGunzip(), hash);
console.log(hash.digest("hex") === createHash("sha256").update(fs.readFileSync("big.log")).digest("hex"));
fs.rmSync("big.gz");

console.log(String(zlib.inflateSync(zlib.deflateSync("abc", { level: 9 }))), zlib.constants.Z_BEST_SPEED);
console.log(String(await promisify(zlib.brotliDecompress)(zlib.brotliCompressSync("déf"))), zlib.crc32("a"));
console.log(await promisify(zlib.gunzip)("not gzip").catch(({ code, errno, message }) => [code, errno, message]));

const decoder = new StringDecoder("utf8");
console.log([decoder.write(Buffer.of(0xe2, 0x82)), decoder.write(Buffer.of(0xac)), decoder.end()]);
console.log((await json(fs.createReadStream("data/users.json"))).length, await text(process.stdin), isatty(1));
console.log(await Readable.from([1, 2, 3]).map((n) => n * 2).toArray(), clock === performance);

await finished(spawn("echo", ["from a program"]).stdout.pipe(fs.createWriteStream("echo.txt")));
for await (const [chunk] of on(fs.createReadStream("echo.txt", "utf8"), "data")) {
  console.log(chunk);
  break;
}
await pipeline(Readable.from(["the ", "end\n"]), process.stdout);
