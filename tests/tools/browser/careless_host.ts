/** An embedder that opens a page and never closes its runtime. */

import { join } from "node:path";
import { createRuntime } from "../../../mod.ts";
import { fakeDns } from "./harness.ts";

const { folder, program, host, ending } = JSON.parse(Deno.args[0]);
fakeDns();

const runtime = await createRuntime({
  workspace: folder,
  home: join(folder, "home"),
  config: { browser: { executable_path: program, sandbox: false }, security: { allow_private_urls: [host] } },
});

console.log((await runtime.callTool("browser_navigate", { url: `http://${host}` })).title);
if (ending === "is killed") Deno.kill(Deno.pid, "SIGKILL");
