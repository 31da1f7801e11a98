import type { Kernel } from "../kernel.ts";
import { type Asker, liveAsker } from "../policy/asker.ts";
import { HeldCalls } from "./held_calls.ts";

/**
 * For work that nobody is watching and that cannot wait for ever, such as a scheduled job. Approval is asked of the
 * paired accounts. Anything that they cannot answer goes to `otherwise`.
 */
export function askerByMessage({ store, pairings }: Kernel, otherwise: Asker, seconds: number, owner: string): Asker {
  const held = new HeldCalls(store);

  const ask = liveAsker(async (request, { signal }) => {
    const holding = { key: request.id, owner, expiresAt: Date.now() + seconds * 1000 };
    const answer = await held.ask(holding, request, signal).finally(() => held.withdraw(request.id));
    return typeof answer === "string" ? answer : "deny";
  }, seconds);

  return (inquiry, signal, call, askCallback) => {
    const isForThem = !askCallback && inquiry.question === undefined &&
      pairings.list().some(({ approves }) => approves);
    return (isForThem ? ask : otherwise)(inquiry, signal, call, askCallback);
  };
}
