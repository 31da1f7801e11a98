/** The sandbox follows the files and the processes around it. */

import assert from "node:assert/strict";
import { join } from "node:path";
import { exists } from "../../../support/approver.ts";
import { childrenOf, eventually } from "../../../support/processes.ts";
import { testRuntime } from "../../../support/runtime.ts";
import { IS_LINUX, runtimeWithHome } from "./support.ts";

const test = (name, body) => Deno.test(name, { ignore: !IS_LINUX }, body);
const config = { approval: { always_allow: [".*"] } };

test("a credential that appears later is hidden, and an earlier process can still be stopped", async () => {
  await using t = await runtimeWithHome({ config });
  const { session_id } = await t.sh("sleep 60", { background: true });

  await Deno.writeTextFile(join(t.userHome, ".netrc"), "made-up login");
  await Deno.writeTextFile(join(t.userHome, "notes"), "plain");
  assert.equal((await t.sh("cat ~/.netrc ~/notes")).stdout, "plain");
  assert.equal((await t.call("process", { action: "stop", session_id })).status, "killed");
});

test("a workspace that is the home folder keeps its credentials and start-up files", async () => {
  await using outer = await runtimeWithHome({ userFiles: { ".aws/credentials": "made-up", ".bashrc": "old" } });
  const realHome = Deno.env.get("HOME");
  Deno.env.set("HOME", outer.userHome);
  await using t = await testRuntime({ workspace: outer.userHome, config }).finally(() =>
    Deno.env.set("HOME", realHome)
  );

  const cmd =
    "echo a > a; mv .aws b; ln -s .aws .husky; echo new > .bashrc; echo new > .zshenv; mkdir .ssh; echo k > .ssh/authorized_keys";
  assert.match((await t.call("terminal", { cmd })).stderr, /took back a change to \S+\.zshenv/);
  assert.equal((await t.call("terminal", { cmd: "cat a .bashrc .aws/* b/* .husky/* .zshenv" })).stdout, "a\nold");
  assert.equal(await exists(join(outer.userHome, ".ssh/authorized_keys")), false);
});

test("a command that stops or kills the spawner still ends, and the next one is confined", async () => {
  await using t = await runtimeWithHome({ config, userFiles: { ".netrc": "made-up login" } });

  await assert.rejects(t.sh("kill -s STOP $PPID; sleep 60", { timeout: 0.5 }), { code: "timeout" });
  assert.equal((await t.sh("kill -s KILL $PPID; sleep 60")).exit_code, 137);
  assert.equal(
    (await t.sh("cat ~/.netrc /proc/$PPID/environ; echo $PPID >/proc/$PPID/fd/1; echo end")).stdout,
    "end\n",
  );

  await t.runtime.close();
  const spawners = async () => (await childrenOf(Deno.pid)).filter(({ command }) => command.includes("spawner_main"));
  await eventually(async () => (await spawners()).length === 0, "no spawner is left");
});
