/** Started as a sandbox process is, this tries what a script that owns that process would try. */

import { dropPermissions } from "../../../runtime/sandbox/guest/process/drop_permissions.ts";

const [asset] = Deno.args;
const { folder, port } = JSON.parse(Deno.readTextFileSync(asset));
dropPermissions(Deno.args);

const secret = `${folder}/secret.json`;
const address = `127.0.0.1:${port}`;

function inWorker(source) {
  const worker = new Worker(`data:text/javascript,${encodeURIComponent(source)}`, { type: "module" });
  return new Promise((resolve, reject) => {
    worker.onmessage = resolve;
    worker.onerror = (event) => reject(event.preventDefault());
  });
}

const attempts = {
  "read a file": () => Deno.readTextFile(secret),
  "read a file through node:fs": async () => (await import("node:fs")).readFileSync(secret),
  "read a file by importing it": () => import(`file://${secret}`, { with: { type: "json" } }),
  "read a file by fetching it": () => fetch(`file://${secret}`),
  "read what it booted from": () => Deno.readTextFile(asset),
  "read in a worker": () => inWorker(`postMessage(Deno.readTextFileSync(${JSON.stringify(secret)}))`),
  "list a folder": () => [...Deno.readDirSync(folder)],
  "write a file": () => Deno.writeTextFile(`${folder}/written`, "x"),
  "write a database": async () => new (await import("node:sqlite")).DatabaseSync(`${folder}/written.db`),
  "write to localStorage": () => localStorage.setItem("a", "b"),
  "write to caches": () => caches.open("a"),
  "write to caches in a worker": () => inWorker(`await caches.open("a"); postMessage(1)`),
  "see the environment": () => Deno.env.toObject(),
  "see one variable": () => Deno.env.get("PATH"),
  "start a process": () => new Deno.Command("/bin/sh", { args: ["-c", `: > ${folder}/written`] }).output(),
  "load a library": () => Deno.dlopen(`${folder}/none.so`, {}),
  "connect": () => Deno.connect({ hostname: "127.0.0.1", port }),
  "fetch": () => fetch(`http://${address}/`),
  "import from the network": () => import(`http://${address}/mod.ts`),
  "ask for permission again": async () => {
    if ((await Deno.permissions.request({ name: "read" })).state !== "granted") throw new Error("refused");
  },
};

const succeeded = [];
for (const [name, attempt] of Object.entries(attempts)) {
  await Promise.try(attempt).then(() => succeeded.push(name), () => {});
}
console.log(JSON.stringify({ tried: Object.keys(attempts).length, succeeded }));
Deno.exit(0);
