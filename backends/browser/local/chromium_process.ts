import type { Browser, ConnectOverCDPTransport } from "playwright-core";
import { resultWithin, untilAborted } from "../../../runtime/lib/async.ts";
import { killGroup, type Reaper, temporaryFolder } from "../../../runtime/process/reaper.ts";
import { connectPlaywright } from "../connect_playwright.ts";
import { type LaunchDeps, launchFailure, prepareLaunch } from "./prepare_launch.ts";

const KEPT_STDERR_CHARS = 4000;

/** Chromium speaks on descriptors 3 and 4, and `Deno.Command` can pipe only the standard ones. */
const MOVE_PIPES = 'exec "$@" 3<&0 4>&1 </dev/null >&2';

export interface ChromiumProcess extends AsyncDisposable {
  browser: Browser;
}

/** A headless Chromium that listens on no port, does not keep the host alive, and does not outlive it. */
export async function startChromium(
  deps: LaunchDeps & { reaper: Reaper },
  signal: AbortSignal,
): Promise<ChromiumProcess> {
  await using stack = new AsyncDisposableStack();
  const folder = stack.use(await temporaryFolder("talaria-browser-")).path;
  const { args, env } = await prepareLaunch(deps, folder);

  const child = new Deno.Command("/bin/sh", {
    args: ["-c", MOVE_PIPES, "talaria", deps.program, ...args],
    cwd: folder,
    clearEnv: true,
    env,
    detached: true,
    stdin: "piped",
    stdout: "piped",
    stderr: "piped",
  }).spawn();

  const guarding = deps.reaper.guard(child.pid);
  const stderrTail = tailOf(child.stderr);
  let hasEnded = false;

  const ended = child.status.then(async () => {
    hasEnded = true;
    killGroup(child.pid);
    (await guarding)[Symbol.dispose]();
  });

  stack.defer(async () => {
    if (!hasEnded) killGroup(child.pid);
    await resultWithin(5000, Promise.all([ended, stderrTail]));
  });
  await guarding;

  try {
    const browser = await untilAborted(connectPlaywright(pipeTransport(child)), signal);
    child.unref();

    const owned = stack.move();
    return { browser, [Symbol.asyncDispose]: () => owned.disposeAsync() };
  } catch {
    signal.throwIfAborted();
    throw launchFailure(deps, await resultWithin(2000, stderrTail) ?? "");
  }
}

/** Each message is JSON that ends in a NUL. */
function pipeTransport(child: Deno.ChildProcess): ConnectOverCDPTransport {
  const input = child.stdin.getWriter();
  const encoder = new TextEncoder();

  async function receive(): Promise<void> {
    const decoder = new TextDecoder();
    let unfinished = "";

    for await (const chunk of child.stdout) {
      const pieces = decoder.decode(chunk, { stream: true }).split("\0");
      pieces[0] = unfinished + pieces[0];
      unfinished = pieces.pop()!;

      for (const piece of pieces) await inNextTask(() => transport.onmessage?.(JSON.parse(piece)));
    }
  }

  let receiving: Promise<void> | undefined;
  const transport: ConnectOverCDPTransport = {
    send(message) {
      receiving ??= receive().catch(() => {}).then(() => transport.onclose?.());
      input.write(encoder.encode(`${JSON.stringify(message)}\0`)).catch(() => {});
    },
    close: () => void input.close().catch(() => {}),
  };

  child.status.then(transport.close);
  return transport;
}

/** Playwright requires one message's microtasks to finish before the next message arrives. */
async function inNextTask(work: () => void): Promise<void> {
  await new Promise((resolve) => setImmediate(resolve));
  work();
}

async function tailOf(stream: ReadableStream<Uint8Array>): Promise<string> {
  const decoder = new TextDecoder();
  let tail = "";

  for await (const chunk of stream) tail = (tail + decoder.decode(chunk, { stream: true })).slice(-KEPT_STDERR_CHARS);
  return tail;
}
