import assert from "node:assert/strict";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { CHROMIUM } from "../../support/chromium.ts";
import { childrenOf, eventually, isRunning } from "../../support/processes.ts";
import { scratchFolder, testRuntime } from "../../support/runtime.ts";
import { testServer } from "../../support/server.ts";
import { dotenv } from "../../support/stand_in.ts";
import { fakeDns, refOf } from "./harness.ts";
import { site as serveSite } from "./site.ts";

const ignore = !CHROMIUM || Deno.build.os !== "linux";

/** A program that notes each start of Chromium, so that a test signals no process but its own. */
async function notingChromium() {
  const folder = await scratchFolder();
  const program = join(folder.path, "chromium");
  const script =
    `#!/bin/sh\nenv > "${folder.path}/env"\necho $$ "$PWD" >> "${folder.path}/starts"\nexec "${CHROMIUM}" "$@"\n`;
  await Deno.writeTextFile(program, script, { mode: 0o755 });

  const starts = () =>
    Deno.readTextFileSync(join(folder.path, "starts")).trim().split("\n")
      .map((line) => ({ pid: parseInt(line), folder: line.replace(/^\d+ /, "") }));
  return { ...folder, program, starts };
}

async function isGone({ pid, folder }) {
  return !await isRunning(pid) && await Deno.stat(folder).then(() => false, () => true);
}

async function descendantsOf(pid) {
  const children = await childrenOf(pid);
  return [...children, ...(await Promise.all(children.map(({ pid }) => descendantsOf(pid)))).flat()];
}

Deno.test("a local browser", { ignore }, async (t) => {
  using _dns = fakeDns();
  await using site = serveSite();
  await using chromium = await notingChromium();
  await using stack = new AsyncDisposableStack();

  const { call, js } = stack.use(
    await testRuntime({
      homeFiles: dotenv({ SOME_API_KEY: "not-for-chromium" }),
      config: {
        browser: { executable_path: chromium.program, sandbox: false },
        security: { allow_private_urls: [site.host] },
      },
    }),
  );
  const open = (path = "/") => call("browser_navigate", { url: site.url + path });

  await t.step("is one process for all scopes, and sees no secret", async () => {
    const [, run] = await Promise.all([open(), js(`(await tools.browser_navigate({ url: "${site.url}" })).title`)]);

    assert.deepEqual([run.result, chromium.starts().length], ["Home", 1]);
    assert.doesNotMatch(await Deno.readTextFile(join(chromium.path, "env")), /not-for-chromium/);
  });

  await t.step("does not wait for a page that stopped loading, and says what a blank one may be", async () => {
    assert.equal((await open("/page?body=<script>window.stop()</script><p>Never")).snapshot, "- document");

    const { snapshot } = await open("/page");
    assert.equal(snapshot, "[The page shows no text and no controls. If it is a PDF, read it with web_extract.]");
  });

  await t.step("sends no UDP for WebRTC", async () => {
    const socket = process.getBuiltinModule("node:dgram").createSocket("udp4");
    const packets = [];
    await new Promise((resolve) =>
      socket.on("message", (packet) => packets.push(packet)).bind(0, "127.0.0.1", resolve)
    );

    const { result } = await call("browser_console", {
      expression: `
        const peer = new RTCPeerConnection({ iceServers: [{ urls: "stun:127.0.0.1:${socket.address().port}" }] });
        peer.createDataChannel("data");
        peer.setLocalDescription();
        await new Promise((done) => peer.onicecandidate = ({ candidate }) => done(candidate))`,
    }).finally(() => socket.close());
    assert.deepEqual([result, packets], [null, []]);
  });

  await t.step("recovers from a crashed page", async () => {
    const renderers = (await descendantsOf(chromium.starts()[0].pid)).filter(({ command }) =>
      /type=renderer/.test(command)
    );
    for (const { pid } of renderers) {
      await eventually(async () => !await isRunning(pid) || Deno.kill(pid, "SIGKILL"), "it ends");
    }

    await assert.rejects(call("browser_snapshot"), {
      message: "The page crashed. Call browser_navigate to open a page.",
    });
    assert.equal((await open()).title, "Home");
  });

  await t.step("recovers from a crash, and takes no old ref for a new element", async () => {
    const ref = refOf(await open(), 'link "Form"');
    Deno.kill(chromium.starts()[0].pid, "SIGKILL");

    assert.equal((await open()).title, "Home");
    await assert.rejects(call("browser_click", { ref }), /is stale/);
    assert.ok(await isGone(chromium.starts()[0]));
  });

  await t.step("ends with its runtime", async () => {
    await stack.disposeAsync();
    assert.ok(await isGone(chromium.starts()[1]));
  });
});

Deno.test("a browser dismisses what its scope cannot answer, gives up on a slow server, and closes when idle", {
  ignore,
}, async () => {
  using _dns = fakeDns();
  await using site = serveSite();
  await using chromium = await notingChromium();
  await using runtime = await testRuntime({
    toolsets: ["browser_navigate", "browser_snapshot", "browser_cdp"],
    config: {
      browser: { executable_path: chromium.program, sandbox: false, inactivity_timeout: 0.5 },
      security: { allow_private_urls: [site.host] },
    },
  });

  const url = `${site.url}/page?body=<script>document.title = confirm("Enter?")</script>`;
  const { title, dialogs } = await runtime.call("browser_navigate", { url });
  assert.deepEqual([title, dialogs[0].action], ["false", "dismiss"]);

  const answer = Promise.withResolvers();
  site.override = () => answer.promise;
  const slow = runtime.call("browser_cdp", {
    method: "Page.navigate",
    params: { url: `${site.url}/form` },
    timeout: 0.3,
  });
  const after = runtime.call("browser_snapshot");
  await assert.rejects(slow.finally(answer.resolve), { code: "timeout", message: /did not respond in 0.3 s\. Call/ });
  assert.equal((await after).title, "false");

  await eventually(() => isGone(chromium.starts()[0]), "the browser is gone");
  await assert.rejects(runtime.call("browser_snapshot"), /closed after 0.5 s without a call/);
});

Deno.test("a run with a browser open keeps its page while it awaits approval, and cannot be resumed", {
  ignore,
}, async () => {
  using _dns = fakeDns();
  await using site = serveSite();
  await using s = await testServer({
    config: {
      browser: { sandbox: false, inactivity_timeout: 1.5, allow_private_urls: [site.host] },
      approval: { require_confirmation: ["^browser_click "] },
    },
  });

  const { run_id, status } = await s.js(
    `await tools.browser_navigate(inputs);
    console.log((await tools.browser_click({ ref: "e3" })).title);
    await tools.browser_click({ ref: "e3" });`,
    { inputs: { url: site.url } },
  );
  assert.equal(status, "awaiting_approval");

  await sleep(1600);
  const [first] = await s.approvals();
  await s.post(`/v1/approvals/${first.id}`, { decision: "once" });
  await eventually(async () => (await s.approvals()).some(({ id }) => id !== first.id), "it asks again");
  await s.post(`/v1/runs/${run_id}/cancel`);

  const { output, resumable } = await s.settled(run_id);
  assert.deepEqual([output, resumable], ["Form\n", false]);
  await assert.rejects(s.runtime.runs.resume(run_id), /had a browser open/);
  await assert.rejects(s.call("web_extract", { url: site.url }), { code: "denied" });
});

for (const ending of ["returns", "is killed"]) {
  Deno.test(`a browser goes when a host that never closed it ${ending}`, { ignore }, async () => {
    await using site = serveSite();
    await using chromium = await notingChromium();

    const settings = { folder: chromium.path, program: chromium.program, host: site.host, ending };
    const args = ["run", "-A", join(import.meta.dirname, "careless_host.ts"), JSON.stringify(settings)];
    const { stdout, signal } = await new Deno.Command(Deno.execPath(), { args, stderr: "inherit" }).output();

    assert.deepEqual([new TextDecoder().decode(stdout), signal], ["Home\n", ending === "returns" ? null : "SIGKILL"]);
    await eventually(() => isGone(chromium.starts()[0]), "the browser is gone");
  });
}
