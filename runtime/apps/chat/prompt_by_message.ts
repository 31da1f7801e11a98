import type { Store } from "../../journal/store/store.ts";
import { livePromptHandler, type PromptHandler } from "../../tool/prompt.ts";
import { HeldCalls } from "./held_calls.ts";
import type { Pairings } from "./pairings.ts";

interface Work {
  /** Its question is held under this, so that whoever finds the work dead can withdraw it. */
  key: string;
  /** What approvers are told that it is. */
  title: string;
  /** How long it waits for an answer. */
  seconds: number;
}

/**
 * For work that nobody is watching and that cannot wait for ever, such as a scheduled job. Approval is asked of the
 * paired accounts. Anything that they cannot answer goes to `otherwise`.
 */
export function promptByMessage(
  { store, pairings }: { store: Store; pairings: Pairings },
  otherwise: PromptHandler,
  { key, title, seconds }: Work,
): PromptHandler {
  const held = new HeldCalls(store);

  const ask = livePromptHandler(async (request, { signal }) => {
    const holding = { key, owner: title, expiresAt: Date.now() + seconds * 1000 };
    const answer = await held.ask(holding, request, signal);
    return typeof answer === "string" ? answer : "deny";
  }, seconds);

  return (userPrompt, signal, call, askCallback) => {
    const isForThem = !askCallback && userPrompt.question === undefined &&
      pairings.list().some(({ approves }) => approves);
    if (!isForThem) return otherwise(userPrompt, signal, call, askCallback);

    return ask(userPrompt, signal, call).finally(() => held.withdraw(key));
  };
}
