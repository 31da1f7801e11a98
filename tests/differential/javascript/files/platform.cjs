// Dates, JSON errors, locales, secret keys, consoles, marks and pipes between programs.
const { spawn } = require("node:child_process");
const { createCipheriv, createHash, createHmac } = require("node:crypto");
const fs = require("node:fs");
const { text } = require("node:stream/consumers");
const { pipeline } = require("node:stream/promises");
const timers = require("node:timers/promises");

const dates = `2024-03-05|2024-02-30|2024-03-05 14:30|5 Mar 2024 2:30 PM|03/05/2024|13/01/2024|2024-3-5|05-Mar-2024|nope
2024-03-05T14:30:00.123456+0100|Mar 5 2024 14:30 EST|10/Oct/2023 13:55:36 +0000|Sept 5, 2024|2024.03.05|2024-03|1/2/24`;
for (const date of dates.split(/[|\n]/)) console.log(date, new Date(date), Date.parse(date));

class Day extends Date {}
console.log(`${new Date(0)}`, new Day("March 5, 2024").getDate(), new Day(0) instanceof Day, new Date(0).constructor);

for (const json of ['{"a": 1 "b": 2}', "[1,]", ""]) {
  try {
    JSON.parse(json);
  } catch (error) {
    // Node 22 adds the line and the column.
    console.log(error.name, error.message.replace(/ \(line .*/, ""));
  }
}

console.log(
  Intl.getCanonicalLocales("EN-us"),
  Intl.NumberFormat.supportedLocalesOf(["fr"]),
  "I".toLocaleLowerCase("tr"),
);
console.log(new Intl.Locale("zh-TW").maximize().script, (1234.5).toLocaleString(new Intl.Locale("de")));
console.log(Intl.supportedValuesOf("currency").includes("EUR"));

if (/(\d+)-(\w+)/.test("a 12-b c")) console.log([RegExp.$1, RegExp.$3, RegExp["$&"], RegExp.rightContext]);
console.log("a1b2".replace(/\d/g, "") + RegExp.lastMatch, require("node:path").win32.basename("C:\\a\\b.txt"));

console.log(process.umask(), process.umask(0o027), process.umask());

const [hash, hmac] = [createHash("sha1"), createHmac("sha256", "key")];
for (let n = 0; n < 7; n++) for (const each of [hash, hmac]) each.update(Buffer.alloc(100_000, n));
console.log(hash.copy().update("more").digest("hex"), hash.digest("hex"), hmac.digest("hex"));

const cipher = createCipheriv("aes-128-gcm", Buffer.alloc(16), Buffer.alloc(12));
console.log(cipher.update("a"), cipher.final(), cipher.getAuthTag());

performance.mark("start", { startTime: 2 });
performance.mark("end", { startTime: 5 });
console.log(performance.measure("span", "start", "end").duration, performance.getEntries().length);

const lines = [];
const logger = new console.Console(
  new (require("node:stream").Writable)({
    write: (line, _encoding, done) => done(void lines.push(String(line))),
  }),
);
logger.group("%d items", 3);
logger.error({ a: 1 });
console.log(lines);

async function useKeys() {
  const { subtle } = crypto;
  const data = Buffer.from("data");
  const signing = await subtle.importKey("raw", data, { name: "HMAC", hash: "SHA-256" }, false, ["sign", "verify"]);
  const signature = await subtle.sign("HMAC", signing, data);
  console.log(Buffer.from(signature), await subtle.verify("HMAC", signing, signature, data.subarray(1)));

  const password = await subtle.importKey("raw", data, "PBKDF2", false, ["deriveKey"]);
  const stretching = { name: "PBKDF2", salt: data, iterations: 2, hash: "SHA-256" };

  for (const [name, ivBytes] of [["AES-GCM", 12], ["AES-CBC", 16]]) {
    const key = await subtle.deriveKey(stretching, password, { name, length: 256 }, true, ["encrypt", "decrypt"]);
    const mode = { name, iv: new Uint8Array(ivBytes), additionalData: data };
    const sealed = Buffer.from(await subtle.encrypt(mode, key, data));

    console.log(Buffer.from(await subtle.exportKey("raw", key)), sealed);
    console.log(Buffer.from(await subtle.decrypt(mode, key, sealed)));
    console.log(await subtle.decrypt(mode, key, sealed.fill(0)).then(Buffer.from, (error) => error.name));
  }
}

async function usePipes() {
  fs.writeFileSync("words.txt", "b\nc\na\n");
  const [sort, head] = [spawn("sort"), spawn("head", ["-n2"])];
  sort.stdout.pipe(head.stdin);

  console.log(await Promise.all([pipeline(fs.createReadStream("words.txt"), sort.stdin), text(head.stdout)]));
}

useKeys().then(usePipes).then(async () => {
  let ticks = 0;
  for await (const step of timers.setInterval(1, 2)) if ((ticks += step) > 4) break;
  console.log(ticks);
});
