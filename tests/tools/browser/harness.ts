import assert from "node:assert/strict";
import { join } from "node:path";
import { CHROMIUM } from "../../support/chromium.ts";
import { eventually } from "../../support/processes.ts";
import { scratchFolder } from "../../support/runtime.ts";

/** A second site for cross-site frames. It is the first under another name. */
export const OTHER_SITE = "other.test";

/** Takes the place of DNS, so that nothing real is looked up. `names` has what was asked for, but for `OTHER_SITE`. */
export function fakeDns() {
  const dns = process.getBuiltinModule("node:dns/promises");
  const { lookup } = dns;
  const names = [];

  dns.lookup = (name) => {
    if (name === OTHER_SITE) return Promise.resolve([{ address: "127.0.0.1", family: 4 }]);
    names.push(name);
    return Promise.reject(new Error("No such name"));
  };
  return { names, [Symbol.dispose]: () => dns.lookup = lookup };
}

/** A Chromium with a debugging port, such as a user or a cloud service would run. It can resolve no real name. */
export async function runningChromium() {
  await using stack = new AsyncDisposableStack();
  const { path: folder } = stack.use(await scratchFolder());

  const child = new Deno.Command(CHROMIUM, {
    args: [
      ...`--headless --no-sandbox --disable-gpu --disable-quic --no-first-run --disable-background-networking
        --disable-component-update --disable-sync --no-proxy-server --remote-debugging-port=0`.split(/\s+/),
      "--disable-features=PreloadTopChromeWebUI,WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess",
      `--host-resolver-rules=MAP ${OTHER_SITE} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1`,
      `--user-data-dir=${join(folder, "profile")}`,
      "about:blank",
    ],
    cwd: folder,
    env: { HOME: folder, TMPDIR: ".", XDG_CONFIG_HOME: folder, XDG_DOWNLOAD_DIR: folder },
    detached: true,
    stdin: "null",
    stdout: "null",
    stderr: "piped",
  }).spawn();

  const drained = child.stderr.pipeTo(new WritableStream());
  stack.defer(async () => {
    Deno.kill(-child.pid, "SIGKILL");
    await Promise.all([child.status, drained]);
  });

  const [port, path] = await eventually(async () => {
    const lines = (await Deno.readTextFile(join(folder, "profile", "DevToolsActivePort")).catch(() => "")).split("\n");
    return lines[1] && lines;
  }, "Chromium listens");

  const url = `http://127.0.0.1:${port}`;
  const owned = stack.move();
  return {
    url,
    folder,
    socketUrl: `ws://127.0.0.1:${port}${path}`,
    tabs: async () => (await (await fetch(`${url}/json/list`)).json()).filter(({ type }) => type === "page"),
    [Symbol.asyncDispose]: () => owned.disposeAsync(),
  };
}

/** The ref of the element that a snapshot calls `label`, such as `button "Send"`. */
export function refOf({ snapshot }, label) {
  const [, ref] = new RegExp(`- ${RegExp.escape(label)}.*\\[ref=(e\\d+)\\]`).exec(snapshot) ?? [];
  assert.ok(ref, `No ${label} in:\n${snapshot}`);
  return ref;
}

export function withoutRefs({ snapshot }) {
  return snapshot.replace(/ \[ref=e\d+\]/g, "");
}
