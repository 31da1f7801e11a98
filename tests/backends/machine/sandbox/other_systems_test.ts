/** What can be checked here of older kernels, and of macOS. */

import assert from "node:assert/strict";
import { join } from "node:path";
import { underSeatbelt } from "../../../../backends/machine/local/sandbox/seatbelt.ts";
import { Spawners } from "../../../../backends/machine/local/sandbox/spawners.ts";
import { Reaper } from "../../../../runtime/process/reaper.ts";
import { scratchFolder } from "../../../support/runtime.ts";
import { HAS_SYSTEM_PYTHON } from "./support.ts";

const ATTEMPTS = `import os, socket
for attempt in (
    lambda: os.truncate("kept", 0),
    lambda: os.open("kept", os.O_RDONLY | os.O_TRUNC),
    lambda: socket.socket(socket.AF_UNIX),
    lambda: socket.socketpair(),
    lambda: open("work/a", "w").close(),
    lambda: os.rename("work/a", "work/in/a"),
):
    try: print(attempt() and "" or "", "done")
    except OSError: print("denied")`;

Deno.test("with the oldest Landlock that it takes, seccomp closes what that leaves open", {
  ignore: !HAS_SYSTEM_PYTHON,
}, async () => {
  await using root = await scratchFolder({
    "kept": "content",
    "work/in/b": "",
    "attempts.py": ATTEMPTS,
    "cache/a": "",
  });
  await using reaper = new Reaper();
  await using spawners = new Spawners(join(root.path, "cache"), reaper);

  const paths = [["/", "read"], ["cache", "none"], ["work", "write"]].map(([path, access]) => ({
    path: path === "/" ? path : join(root.path, path),
    access,
  }));
  const prepare = (hasMounts) => {
    if (hasMounts) throw new Error("There is no mount namespace.");
    return { env: { PATH: "/usr/bin:/bin" }, firstCommand: [":", ""], maxLandlock: 2 };
  };
  const { spawner, lacks } = await spawners.start({ paths, sockets: [], network: true }, prepare);

  const shell = await spawner.spawn(`cd ${root.path}; python3 attempts.py`);
  const [output] = await Promise.all([shell.stdout, shell.stderr].map((stream) => new Response(stream).text()));
  await shell.status;

  assert.deepEqual(output.trim().split(/\s+/), ["denied", "denied", "denied", "done", "done", "done"]);
  assert.equal(await Deno.readTextFile(join(root.path, "kept")), "content");
  assert.match(lacks.join(" "), /can signal your other processes.*cannot use Unix sockets/);
});

Deno.test("the command line for macOS names what is hidden, read-only and writable", () => {
  const paths = [["/", "read"], ["/me/project", "write"], ["/me/project/.git/hooks", "read"], ["/me/.ssh", "none"]]
    .map(([path, access]) => ({ path, access }));
  const [, , script] = underSeatbelt(["deno", "run"], { paths, sockets: [], network: true });

  assert.match(script, /^exec env .*\/usr\/bin\/sandbox-exec -p /s);
  assert.match(script, /\(deny file-read\*\s+\(subpath "\/me\/\.ssh"\)/);
  assert.match(script, /\(allow file-write\*\s+\(subpath "\/me\/project"\)/);
  assert.match(script, /\(deny file-write\*\s+\(subpath "\/me\/project\/\.git\/hooks"\)/);
});
