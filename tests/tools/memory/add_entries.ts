/** A program that adds entries to the memory of a home folder, all at once, as soon as its input closes. */

import { createRuntime } from "../../../mod.ts";
import { SHARED_CACHE } from "../../support/runtime.ts";

const [home, ...entries] = Deno.args;
const config = { sandbox: { cache_dir: SHARED_CACHE } };
await using runtime = await createRuntime({ home, config, toolsets: ["memory"] });

console.log("ready");
await Array.fromAsync(Deno.stdin.readable);
await Promise.all(entries.map((content) => runtime.callTool("memory", { action: "add", content })));
