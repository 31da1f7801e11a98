// Use grep and sort as child processes to list the distinct clients with server errors.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { promisify } from "node:util";

const run = promisify(execFile);
const { stdout } = await run("grep", ['" 500 ', "logs/access.log"]);

const sort = spawn("sort", ["-u"]);
let output = "";
sort.stdout.on("data", (chunk) => (output += chunk));
sort.stdin.end(stdout.trim().split("\n").map((line) => line.split(" ")[0]).join("\n"));
const [code] = await once(sort, "close");
console.log(`sort exited with ${code}:`, output.trim().split("\n").join(", "));

await run("grep", ["CRITICAL", "logs/app.log"]).catch((error) => console.log("Nothing critical, exit code", error.code));
