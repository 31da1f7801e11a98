const { exec, execFile, execFileSync, execSync, spawn, spawnSync } = require("node:child_process");
const { once } = require("node:events");
const { promisify } = require("node:util");

console.log(execSync("echo one | tr a-z A-Z").toString(), execFileSync("printf", ["%s|", "a b", "it's", "$HOME", ""]));
console.log(execFileSync("cat", { input: Buffer.from([0, 200, 195, 169]) }));
console.log(execSync("echo $GREETING", { env: { ...process.env, GREETING: "a b" }, encoding: "utf8" }));

try {
  execSync("echo out; echo err >&2; exit 3", { stdio: "pipe", encoding: "utf8" });
} catch ({ message, status, signal, stdout, stderr }) {
  console.log({ message, status, signal, stdout, stderr });
}

console.log(spawnSync("no-such-program").error.code, spawnSync("no-such-program", { shell: true }).status);
const slow = spawnSync("sleep", ["5"], { timeout: 50 });
console.log(slow.status, slow.signal, slow.error.code);

console.log(await promisify(exec)("echo a; echo b >&2"));
await promisify(execFile)("false").catch(({ code, killed, cmd, stdout }) => console.log(code, killed, cmd, stdout));

const sort = spawn("sort");
sort.stdin.write("b\n");
sort.stdin.end("a\n");
sort.stdout.setEncoding("utf8").on("data", (text) => console.log(text));
console.log(await once(sort, "close"), sort.exitCode);

for await (const chunk of spawn("echo", ["streamed"]).stdout) console.log(chunk);

const sleeper = spawn("sleep", ["5"]);
setTimeout(() => sleeper.kill(), 20);
console.log(await once(sleeper, "exit"), (await once(spawn("no-such-program"), "error"))[0].code);

const meeting = execSync("mktemp -u").toString().trim();
spawnSync("mkfifo", [meeting]);
const talker = spawn("sh", ["-c", `echo so far; echo > ${meeting}; exec sleep 60`]);
let said = "";
talker.stdout.setEncoding("utf8").on("data", (text) => said += text);
await promisify(exec)(`cat ${meeting}; rm ${meeting}`);
talker.kill("SIGINT");
console.log(await once(talker, "close"), said);
