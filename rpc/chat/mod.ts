import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { GatewayDeps } from "../../runtime/apps/chat/chat_platform.ts";
import { messageOf } from "../../runtime/lib/errors.ts";
import { Inbox } from "./inbox.ts";
import { MessageRouter } from "./message_router.ts";
import { PromptMessages } from "./prompt_messages.ts";

/** How soon a new request is sent, and how soon one server takes over from another. */
const TICK_MS = 250;
const MAX_BACKOFF_MS = 30_000;

/** Lets paired accounts chat with the agent and answer requests for approval, until the result is disposed of. */
export function startChatGateway(deps: GatewayDeps): AsyncDisposable {
  const closing = new AbortController();
  const serving = repeat(() => serveWithLock(deps, closing.signal), TICK_MS, deps, closing.signal);

  return {
    async [Symbol.asyncDispose]() {
      closing.abort();
      await serving;
    },
  };
}

/** A bot can have only one reader. If several servers share a home, the one that holds the lock reads. */
async function serveWithLock(deps: GatewayDeps, signal: AbortSignal): Promise<void> {
  const { platform, home, kernel } = deps;

  using lock = await Deno.open(join(home, `${platform.id}.lock`), { create: true, write: true, mode: 0o600 });
  if (!await lock.tryLock(true)) return;

  const inbox = new Inbox(kernel.store, platform.id);
  const prompts = new PromptMessages(deps);
  await using router = new MessageRouter(deps, inbox, prompts, signal);

  async function listen(): Promise<void> {
    const arrived = await platform.receive(inbox.cursor, signal);
    for (const incoming of arrived) if (!signal.aborted) await router.receive(incoming);
    if (arrived.length === 0) await sleep(TICK_MS, undefined, { signal });
  }

  router.resumeAll();

  // These are separate loops, so that a hung platform cannot keep a revoked account's work running.
  await Promise.all([
    repeat(listen, 0, deps, signal),
    repeat(() => prompts.refresh(signal), TICK_MS, deps, signal),
    repeat(() => router.stopUnpaired(), TICK_MS, deps, signal),
  ]);
}

/** Repeats `work` until `signal` aborts. Consecutive failures back off, and only the first is reported. */
async function repeat(
  work: () => Promise<void>,
  pauseMs: number,
  { kernel: { secrets }, notify }: GatewayDeps,
  signal: AbortSignal,
): Promise<void> {
  for (let failures = 0; !signal.aborted;) {
    try {
      await work();
      failures = 0;
    } catch (error) {
      const message = secrets.mask(`Direct messages are held up, and will be tried again. ${messageOf(error)}`);
      if (failures++ === 0 && !signal.aborted) notify({ level: "warning", message });
    }

    const pause = failures > 0 ? Math.min(TICK_MS * 2 ** failures, MAX_BACKOFF_MS) : pauseMs;
    await sleep(pause, undefined, { signal }).catch(() => {});
  }
}
