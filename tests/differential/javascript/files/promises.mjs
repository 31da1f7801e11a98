import callbacks, { existsSync } from "node:fs";
import * as fs from "node:fs/promises";
import { promisify } from "node:util";

const order = [];
const read = fs.readFile("data/users.json", "utf8").then(() => order.push("file"));
process.nextTick(() => order.push("tick"));
Promise.resolve().then(() => order.push("microtask"));
await read;
console.log(order);

await fs.mkdir("out/deep", { recursive: true });
await Promise.all([1, 2, 3].map((n) => fs.writeFile(`out/${n}.txt`, `file ${n}\n`)));
await fs.writeFile("out/parts.txt", ["a", Buffer.from("b"), "c"]);
await fs.appendFile("out/parts.txt", "!");
console.log(await fs.readdir("out"), await fs.access("out"), await fs.stat("none").catch(({ message }) => message));
console.log(await fs.readFile("out/1.txt", { signal: AbortSignal.abort() }).catch(({ name }) => name));
console.log(await fs.readFile(null).catch(({ code }) => code));

const handle = await fs.open("out/handle.txt", "a+");
console.log({ ...await handle.write("one\n") }, (await handle.write(Buffer.from("two\r\nthree"))).bytesWritten);
console.log({ ...await handle.read(Buffer.alloc(3), 0, 3, 4) }, (await handle.stat()).size);
await handle.close();
console.log(await handle.stat().catch(({ code }) => code));
for await (const line of (await fs.open("out/handle.txt")).readLines()) console.log(JSON.stringify(line));

const names = [];
for await (const entry of await fs.opendir("out")) names.push(entry.name + (entry.isDirectory() ? "/" : ""));
console.log(names.sort());

await fs.cp("out", "copy", { recursive: true, filter: async (from) => await 0 || !from.endsWith("2.txt") });
await fs.rm("out", { recursive: true });
console.log(existsSync("out"), await promisify(callbacks.exists)("copy"), callbacks.promises.rm === fs.rm);

await new Promise((resolve) => {
  callbacks.readFile("none", (error, data) => {
    console.log(error.code, data);
    callbacks.open("copy/1.txt", (error, fd) => {
      callbacks.read(fd, Buffer.alloc(4), 0, 4, null, (...results) => {
        console.log(error, results);
        callbacks.close(fd, resolve);
      });
    });
  });
});

// A loop of file operations must leave timers a turn.
setTimeout(() => callbacks.writeFileSync("ready", ""), 5);
while (!await fs.stat("ready").catch(() => false));
console.log("ready");
