import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { testRuntime } from "../../../support/runtime.ts";
import { testServer } from "../../../support/server.ts";
import { HAS_SSHD, startSshd } from "../../../support/sshd.ts";

Deno.test(
  { name: "a run goes on only where it began, and waits while that is out of reach", ignore: !HAS_SSHD },
  async () => {
    await using sshd = await startSshd({ homeFiles: { "scratch/a": "", "other/scratch/a": "" } });
    const terminal = { backend: "ssh", ssh: sshd.config };
    await using first = await testServer({ config: { terminal } });
    const { run_id } = await first.js('(await tools.terminal({ cmd: "rm -r scratch" })).exit_code');
    await assert.rejects(first.call("terminal", { cmd: `echo >> ${first.home}/config.yaml` }), { code: "denied" });
    await first.runtime.close();

    async function resumeWith(changes) {
      await using t = await testRuntime({
        home: first.home,
        config: { terminal: { ...terminal, ...changes } },
        approve: () => "once",
      });
      return await t.runtime.runs.resume(run_id);
    }

    await assert.rejects(resumeWith({ cwd: "other" }), /the config now leads elsewhere/);
    await assert.rejects(resumeWith({ ssh: { ...sshd.config, identity_file: "/nowhere" } }), { code: "unavailable" });
    assert.equal((await resumeWith({ backend: "local" })).result, 0);
    assert.deepEqual(["scratch", "other/scratch"].map((name) => existsSync(join(sshd.home, name))), [false, true]);
  },
);
