const fs = require("node:fs");

const readOnly = fs.openSync("data/sales.csv");

const attempts = [
  () => fs.readFileSync("missing.txt"),
  () => fs.readFileSync(""),
  () => fs.readFileSync("data"),
  () => fs.readFileSync("data/sales.csv/x"),
  () => fs.readFileSync("x".repeat(300)),
  () => fs.writeFileSync("no/folder.txt", ""),
  () => fs.writeFileSync("data", ""),
  () => fs.writeFileSync("data/sales.csv", "", { flag: "wx" }),
  () => fs.statSync("missing"),
  () => fs.lstatSync("missing"),
  () => fs.accessSync("missing", fs.constants.R_OK),
  () => fs.readdirSync("missing"),
  () => fs.readdirSync("data/sales.csv"),
  () => fs.mkdirSync("data"),
  () => fs.mkdirSync("a/b"),
  () => fs.mkdirSync("data/sales.csv", { recursive: true }),
  () => fs.mkdirSync("data/sales.csv/a/b", { recursive: true }),
  () => fs.rmdirSync("data"),
  () => fs.unlinkSync("missing"),
  () => fs.unlinkSync("data"),
  () => fs.renameSync("missing", "other"),
  () => fs.renameSync("logs", "data"),
  () => fs.copyFileSync("missing", "other"),
  () => fs.copyFileSync("data/sales.csv", "data/users.json", fs.constants.COPYFILE_EXCL),
  () => fs.symlinkSync("a", "data"),
  () => fs.readlinkSync("data"),
  () => fs.realpathSync.native("missing"),
  () => fs.chmodSync("missing", 0o644),
  () => fs.utimesSync("missing", 1, 1),
  () => fs.truncateSync("missing"),
  () => fs.writeSync(readOnly, "a"),
  () => fs.closeSync(9999),
  () => fs.readFileSync(),
  () => fs.readFileSync({}),
  () => fs.readFileSync("a\0b"),
  () => fs.readFileSync("data/sales.csv", "utf9"),
  () => fs.readFileSync(new URL("https://example.test/")),
  () => fs.writeFileSync("object.json", { a: 1 }),
  () => fs.writeFileSync("number.txt", 5),
  () => fs.openSync("data/sales.csv", "z"),
  () => fs.chmodSync("data", "rwx"),
  () => fs.readFile("data/sales.csv"),
];
for (const attempt of attempts) {
  try {
    console.log("no error:", attempt());
  } catch ({ name, code, errno, syscall, path, dest, message }) {
    console.log(
      name,
      code,
      errno,
      syscall,
      path,
      dest,
      code === "ERR_INVALID_ARG_TYPE" ? message.slice(0, 4) : message,
    );
  }
}

// The wording of these differs between releases of Node.
const others = [
  () => fs.rmSync("data"),
  () => fs.rmSync("missing"),
  () => fs.opendirSync("missing"),
  () => fs.cpSync("data", "copy"),
  () => fs.cpSync("data", "data/inner", { recursive: true }),
  () => fs.cpSync("data/sales.csv", "data/sales.csv"),
  () => fs.cpSync("data", "logs/access.log", { recursive: true }),
  () => fs.cpSync("data/sales.csv", "logs/access.log", { force: false, errorOnExist: true }),
  () => fs.readSync(readOnly, Buffer.alloc(2), 0, 3),
  () => fs.readSync(readOnly, Buffer.alloc(2), 0, 1, 0.5),
  () => process.chdir("missing"),
];
for (const attempt of others) {
  try {
    console.log("no error:", attempt());
  } catch ({ code }) {
    console.log(code);
  }
}
