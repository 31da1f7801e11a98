import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { GatewayDeps } from "../../runtime/apps/chat/gateway_deps.ts";
import { messageOf } from "../../runtime/lib/errors.ts";
import { ApprovalDesk } from "./approval_desk.ts";
import { Inbox } from "./inbox.ts";
import { MessageRouter } from "./message_router.ts";

/** How soon a new request is sent, and how soon one server takes over from another. */
const TICK_MS = 250;
const LONGEST_PAUSE_MS = 30_000;

/** Lets paired accounts chat with the agent and answer requests for approval, until the result is disposed of. */
export function startChatGateway(deps: GatewayDeps): AsyncDisposable {
  const closing = new AbortController();
  const serving = repeat(() => serveInTurn(deps, closing.signal), TICK_MS, deps, closing.signal);

  return {
    async [Symbol.asyncDispose]() {
      closing.abort();
      await serving;
    },
  };
}

/** A bot has one reader. Of servers that share a home, it is whichever holds the lock. */
async function serveInTurn(deps: GatewayDeps, signal: AbortSignal): Promise<void> {
  const { platform, home, kernel } = deps;

  using lock = await Deno.open(join(home, `${platform.id}.lock`), { create: true, write: true, mode: 0o600 });
  if (!await lock.tryLock(true)) return;

  const inbox = new Inbox(kernel.store, platform.id);
  const desk = new ApprovalDesk(deps);
  await using reception = new MessageRouter(deps, inbox, desk, signal);

  async function listen(): Promise<void> {
    const arrived = await platform.receive(inbox.cursor, signal);
    for (const incoming of arrived) if (!signal.aborted) await reception.receive(incoming);
    if (arrived.length === 0) await sleep(TICK_MS, undefined, { signal });
  }

  reception.takeUp();

  // Each has its own loop, so that a platform that hangs does not keep a revoked account at work.
  await Promise.all([
    repeat(listen, 0, deps, signal),
    repeat(() => desk.refresh(signal), TICK_MS, deps, signal),
    repeat(() => reception.dismissUnpaired(), TICK_MS, deps, signal),
  ]);
}

/** Until `signal` aborts. A failure is told once, however long it lasts, and lengthens the pause. */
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

    const pause = failures > 0 ? Math.min(TICK_MS * 2 ** failures, LONGEST_PAUSE_MS) : pauseMs;
    await sleep(pause, undefined, { signal }).catch(() => {});
  }
}
