const fs = require("fs");
const os = require("os");
const path = require("path");
const { pathToFileURL } = require("url");

fs.mkdirSync("out/a/b", { recursive: true });
console.log(
  fs.mkdirSync("out/a", { recursive: true }),
  fs.existsSync("out/a/b"),
  fs.existsSync("out/c"),
  fs.existsSync(),
);

fs.writeFileSync("out/é.txt", "één\0\n", { mode: 0o600 });
fs.appendFileSync(pathToFileURL("out/é.txt"), Buffer.from("twee\n"));
fs.writeFileSync(Buffer.from("out/hex"), "00ff10", "hex");
fs.writeFileSync("out/words", Uint16Array.of(1, 2, 3).subarray(1));
fs.writeFileSync("out/large", "0123456789".repeat(60_000));
console.log(
  JSON.stringify(fs.readFileSync("out/é.txt", "utf-8")),
  fs.readFileSync("out/hex"),
  fs.readFileSync("out/words"),
);
console.log(fs.readFileSync("out/large", { encoding: "latin1" }).slice(-12), fs.readFileSync("/dev/null").length);

const odd = Buffer.concat([Buffer.from("out/a/b/"), Buffer.of(0xff, 0x41)]);
fs.writeFileSync(odd, "");
console.log(fs.readdirSync("out/a/b"), fs.readdirSync("out/a/b", "buffer"));
fs.rmSync("out/a/b", { recursive: true });
fs.mkdirSync("out/a/b");

const fd = fs.openSync("out/parts", "w+");
console.log(fs.writeSync(fd, "héllo"), fs.writeSync(fd, Buffer.from("__world"), 2), fs.writeSync(fd, "H", 0));
console.log(fs.writevSync(fd, [Buffer.from("!"), Buffer.from("?")]), fs.fstatSync(fd).size);
const buffer = Buffer.alloc(6, ".");
console.log(
  fs.readSync(fd, buffer, 1, 3, 6),
  fs.readSync(fd, buffer),
  fs.readSync(fd, buffer, { length: 1, position: 0n }),
);
fs.ftruncateSync(fd, 8);
fs.fchmodSync(fd, "640");
fs.futimesSync(fd, 5, 6.25);
fs.fsyncSync(fd);
fs.closeSync(fd);
console.log(String(buffer), fs.statSync("out/parts").mtime, fs.statSync("out/parts", { bigint: true }).atimeNs);
fs.writeSync(1, "to stdout\n");

fs.symlinkSync("../hex", "out/a/link");
fs.symlinkSync("a", "out/folder");
fs.linkSync("out/hex", "out/hard");
fs.copyFileSync("out/é.txt", "out/large");
fs.copyFileSync("out/hex", "out/hard");
fs.renameSync("out/words", "out/a/words");
fs.truncateSync("out/a/words", 3);
fs.chmodSync("out/hex", 0o755);
fs.utimesSync("out/hex", new Date(1e12), new Date(1_500_000_000_125));

const stat = fs.statSync("out/folder/link");
console.log(
  stat.isFile(),
  stat.size,
  stat.nlink,
  stat.mode.toString(8),
  stat.mtimeMs,
  stat.atime,
  stat instanceof fs.Stats,
);
console.log(fs.lstatSync("out/folder").isSymbolicLink(), fs.statSync("nothing", { throwIfNoEntry: false }));
console.log(fs.readlinkSync("out/a/link"), fs.realpathSync("out/folder/link"), fs.realpathSync.native("out/folder/"));

console.log(fs.readdirSync("out"), fs.readdirSync("out", { recursive: true }).sort());
const entries = fs.readdirSync("./data", { withFileTypes: true, recursive: true });
console.log(entries.map((entry) => [entry.parentPath, entry.name, entry.isFile(), entry.isDirectory()]));

fs.cpSync("out", "copy/of", { recursive: true, verbatimSymlinks: true, filter: (from) => !from.endsWith("hard") });
fs.cpSync("out/hex", "copy/dated", { preserveTimestamps: true });
fs.cpSync("out/parts", "copy/dated", { force: false });
console.log(fs.statSync("copy/dated").mtime);
fs.rmSync("copy/of/a", { recursive: true });
fs.rmSync("copy/none", { force: true });
fs.rmdirSync("out/a/b");

const temporary = fs.mkdtempSync(path.join(os.tmpdir(), "job-"));
fs.writeFileSync(path.join(temporary, "note"), "kept");
console.log(/\/job-\w{6}$/.test(temporary), require("child_process").execSync(`cat ${temporary}/note`).toString());
fs.rmSync(temporary, { recursive: true, force: true });

process.chdir("out/folder");
console.log(process.cwd(), path.resolve("x"), fs.readdirSync("."), __dirname);
