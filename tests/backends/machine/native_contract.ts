import assert from "node:assert/strict";
import { eventually } from "../../support/processes.ts";

const SCRIPT = `
import os, subprocess
os.system("cat; echo out; echo err >&2")
left = subprocess.Popen(["sleep", "300"])
tools.write_file(path="native.txt", content=inputs["text"])
[os.getcwd(), os.environ["PASSED"], open("native.txt", encoding="utf-8").read() == inputs["text"], left.pid]`;

/** The script leaves its `sleep` running, which only Linux can tell. */
const KILLED_NOTE = Deno.build.os === "linux"
  ? "[A program that the script left running was killed when the run ended. Wait for it, or start it with the " +
    "process tool outside a script, where it outlives the run.]\n"
  : "";

/** The native engine on one backend. A machine with no Python must say so. */
export async function nativeContract({ python, out, remoteWorkspace }) {
  const run = await python(SCRIPT, { engine: "native", inputs: { text: "雪\n".repeat(100_000) } });

  if (await out("command -v python3") === "") {
    assert.equal(run.error_code, "unavailable");
    return assert.match(run.error, /needs Python 3\.9 or later[^]*python3: not found/);
  }

  assert.deepEqual([run.error, run.output, run.stderr], [null, "out\n", `err\n${KILLED_NOTE}`]);
  assert.deepEqual(run.result.slice(0, 3), [remoteWorkspace, "yes-it-was", true]);

  await python("import os\nkept = [41]", { engine: "wasm", session: "native" });
  await python("kept[0] += 1", { engine: "native", session: "native" });
  const later = await python("open('native.txt', 'w').write('new')\nkept", { engine: "native", session: "native" });
  assert.deepEqual([later.error, later.result], [null, [42]]);
  assert.deepEqual(later.files_changed, [{ path: "native.txt", change: "modified" }]);
  await python("1", { engine: "wasm", session: "native", reset: true });

  const installed = await python("import tabulate\ntabulate.VERSION", { engine: "native", packages: ["tabulate"] });
  assert.deepEqual([installed.error, installed.result], [null, "1"]);

  const cancel = new AbortController();
  const stopped = await python("import os, time\nprint(os.getpid())\ntime.sleep(300)", {
    engine: "native",
    signal: cancel.signal,
    onOutput: () => cancel.abort(),
  });
  assert.equal(stopped.status, "interrupted");

  for (const pid of [run.result[3], parseInt(stopped.output)]) {
    await eventually(async () => await out(`grep -s ') [^Z]' /proc/${pid}/stat`) === "", `${pid} has ended`);
  }
}
