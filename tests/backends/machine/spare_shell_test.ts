import assert from "node:assert/strict";
import { mock } from "node:test";
import { localTerminal } from "../../../backends/machine/local/local_terminal.ts";
import { Reaper } from "../../../runtime/process/reaper.ts";
import { childrenOf, isRunning } from "../../support/processes.ts";
import { collect } from "./terminal_contract.ts";

Deno.test("a local shell is started ahead of the next command", async ({ step }) => {
  await using reaper = new Reaper();
  await using backend = localTerminal({ reaper, env: { PATH: Deno.env.get("PATH") }, passthrough: [] });

  // Time stands still, so that commands come close together however slow the machine is.
  using _clock = { [Symbol.dispose]: () => mock.reset() };
  mock.method(performance, "now", () => 0);
  mock.timers.enable({ apis: ["setTimeout"] });

  const script = `read -r && echo $$ # ${crypto.randomUUID()}`;
  const waiting = async () => (await childrenOf(Deno.pid)).find(({ command }) => command.includes(script))?.pid;
  const until = async (condition) => {
    for (let tries = 0; tries < 1000; tries++) if (await condition()) return;
    assert.fail(`It never came true that ${condition}.`);
  };

  async function command() {
    const shell = await backend.start(script, { signal: new AbortController().signal, waitsForInput: true });
    await new Blob(["go\n"]).stream().pipeTo(shell.stdin);

    const [stdout, , status] = await collect(shell);
    assert.equal(status, 0);
    return Number(stdout);
  }

  async function spare() {
    await command();
    await until(waiting);
    return await waiting();
  }

  await step("only once two have come close together", async () => {
    await command();
    assert.equal(await waiting(), undefined);
    assert.equal(await spare(), await command());
  });

  await step("and replaced if it dies", async () => {
    const pid = await spare();
    Deno.kill(pid, "SIGKILL");
    await until(async () => !await isRunning(pid) && !isUnreaped(pid));
    await childrenOf(Deno.pid); // A turn of the event loop, in which the host hears of it.
    assert.notEqual(await command(), pid);
  });

  await step("and ended after a second", async () => {
    const pid = await spare();
    mock.timers.tick(1000);
    await until(async () => !await isRunning(pid));
  });

  await step("or with its backend", async () => {
    const pid = await spare();
    await backend[Symbol.asyncDispose]();
    assert.equal(await isRunning(pid), false);
  });
});

function isUnreaped(pid) {
  try {
    Deno.kill(pid, 0);
    return true;
  } catch {
    return false;
  }
}
