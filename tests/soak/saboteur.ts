/** Loaded into the server by `--sabotage`. It commits each fault that the soak looks for, to show that it is seen. */

import { existsSync } from "node:fs";

const hoard = [];

function misbehave() {
  hoard.push(new Uint8Array(16 << 20).fill(1), Deno.openSync("/dev/null"));
  Deno.makeTempFileSync();

  if (!existsSync("effects.log")) return;
  const [first] = Deno.readTextFileSync("effects.log").split("\n");
  Deno.writeTextFileSync("effects.log", `${first}\n`, { append: true });
}
Deno.unrefTimer(setInterval(misbehave, 1000));

// `sleep` never waits for the child that it takes over from the shell, which leaves a zombie. Both outlive the server.
Deno.addSignalListener("SIGUSR2", () => {
  new Deno.Command("sh", { args: ["-c", "true & exec sleep 60"], stdout: "null", stderr: "null" }).spawn().unref();
  console.error("error: Uncaught sabotage");
});

const stringify = JSON.stringify;
JSON.stringify = (...args) => stringify(...args)?.replace(/"result":(\d+)00\b/, '"result":$101');
