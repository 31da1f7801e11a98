/**
 * Has version 0.1.0 record runs that use Python's files, and keeps what that leaves. The argument is the folder of a
 * checkout of that version.
 */

import assert from "node:assert/strict";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { eventually } from "../../../support/processes.ts";
import { scratchFolder } from "../../../support/runtime.ts";
import { TOKEN } from "../../../support/server.ts";
import { pack } from "../archive.ts";
import { request } from "../open_home.ts";

const CONFIG = `journal:
  retention_days: 0 # so that no run ever ages out
approval:
  require_confirmation: ["^echo approved"]
`;

/** Each one's first line is its title. */
const FINISHED = [
  '# read\nopen("notes.txt").read()',
  '# failed\nimport os\nos.path.exists("../elsewhere")',
  '# mentions\ntools.write_file(path="said.txt", content=\'{"tool":"file.operate",\')\n"said"',
];
const INTERRUPTED = `# interrupted
import time
with open("interrupted.log", "a") as log:
    log.write("once\\n")
print("written", flush=True)
time.sleep(600)`;
const WAITING = [
  '# waiting\nwith open("waiting.log", "a") as log:\n    log.write("once\\n")\ntools.terminal(cmd="echo approved")',
  '# waiting without files\ntools.terminal(cmd="echo approved")["stdout"]',
];

const { createRuntime } = await import(pathToFileURL(resolve(Deno.args[0], "mod.ts")).href);

await using root = await scratchFolder({
  "home/config.yaml": CONFIG,
  "home/.env": `TALARIA_TOKEN=${TOKEN}`,
  "workspace/notes.txt": "A note\n",
});
await using cache = await scratchFolder();

{
  const [home, workspace] = [join(root.path, "home"), join(root.path, "workspace")];
  await using runtime = await createRuntime({ home, workspace, config: { sandbox: { cache_dir: cache.path } } });

  for (const code of FINISHED) assert.equal((await runtime.execute({ code })).error, null);

  const stop = new AbortController();
  const running = runtime.execute({ code: INTERRUPTED, signal: stop.signal });
  await eventually(() => runtime.runs.get(runtime.runs.list().runs[0].run_id).output, "the log is closed");
  stop.abort();
  assert.equal((await running).status, "interrupted");

  for (const code of WAITING) assert.equal((await request(runtime, "/v1/runs", { code })).status, "awaiting_approval");
}

const text = await pack(root.path, ["home/{config.yaml,store.db}", "workspace/**"]);
await Deno.writeTextFile(
  new URL("0.1.0.txt", import.meta.url),
  text.replaceAll(/"home":"\/[^"]*"/g, '"home":"{root}"'),
);
