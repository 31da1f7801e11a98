/** Runs audit.py on a scratch copy of Talaria's own source. It needs no key and no service. */

import { cp } from "node:fs/promises";
import { join } from "node:path";
import { createRuntime } from "../mod.ts";

await using cleanUp = new AsyncDisposableStack();
const workspace = cleanUp.adopt(await Deno.makeTempDir(), (path) => Deno.remove(path, { recursive: true }));

for (const folder of ["runtime", "rpc", "tools", "backends", "cli"]) {
  await cp(new URL(`../${folder}`, import.meta.url), join(workspace, folder), { recursive: true });
}

await using runtime = await createRuntime({
  workspace,
  toolsets: ["file", "terminal"],
  onNotice: ({ message }) => console.error(message),
});

const run = await runtime.execute({
  code: await Deno.readTextFile(new URL("audit.py", import.meta.url)),
  onOutput: (text) => Deno.stdout.writeSync(new TextEncoder().encode(text)),
});

if (run.status === "success") {
  console.log(`One script made ${run.tool_calls_made} tool calls, and returned`, run.result);
} else {
  console.error(run.error);
  Deno.exitCode = 1;
}
