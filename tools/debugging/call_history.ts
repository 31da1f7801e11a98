import type { CallEvent, CallObserver } from "../../runtime/dispatch.ts";
import { abridge, stringifyJson } from "../../runtime/lib/json.ts";
import type { Secrets } from "../../runtime/lib/secrets.ts";
import type { Scope } from "../../runtime/tool/scope.ts";

export const HISTORY_LENGTH = 100;
const MAX_ARGUMENT_CHARS = 2000;

/** Keeps each scope's latest calls, masked, and logs them if the scope has asked for `debugging` by name. */
export class CallHistory {
  readonly #secrets: Secrets;
  readonly #recent = new WeakMap<Scope, CallEvent[]>();

  constructor(secrets: Secrets) {
    this.#secrets = secrets;
  }

  observe: CallObserver = (event, scope) => {
    const logged = scope.enabled.named.has("debugging");
    if (!logged && !scope.enabled.tools.has("debug_calls")) return;

    const masked = this.#secrets.mask(event);
    const shown = { ...masked, arguments: abridge(masked.arguments, MAX_ARGUMENT_CHARS) };
    if (logged) console.error("%s", stringifyJson({ time: new Date().toISOString(), event: "call", ...shown }));

    const recent = this.#recent.getOrInsert(scope, []);
    if (recent.push(shown) > HISTORY_LENGTH) recent.shift();
  };

  latest(scope: Scope, count: number): CallEvent[] {
    return this.#recent.get(scope)?.slice(-count) ?? [];
  }
}
