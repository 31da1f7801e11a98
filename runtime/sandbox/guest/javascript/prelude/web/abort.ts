import { INSPECT, showAs } from "../node/inspection.ts";
import { timerGlobals } from "../node/timers.ts";
import { DOMException } from "./dom_exception.ts";
import { Event, EventTarget } from "./events.ts";

const reasons = new WeakMap<AbortSignal, unknown>();

export class AbortSignal extends EventTarget {
  onabort: ((event: Event) => void) | null = null;

  constructor() {
    super();
    this.addEventListener("abort", (event) => this.onabort?.(event));
  }

  static abort(reason?: unknown): AbortSignal {
    const signal = new AbortSignal();
    abort(signal, reason);
    return signal;
  }

  static timeout(delay: number): AbortSignal {
    const signal = new AbortSignal();
    const reason = new DOMException("The operation was aborted due to timeout", "TimeoutError");

    timerGlobals.setTimeout(() => abort(signal, reason), delay).unref();
    return signal;
  }

  static any(sources: Iterable<AbortSignal>): AbortSignal {
    const signal = new AbortSignal();

    for (const source of sources) {
      if (source.aborted) abort(signal, source.reason);
      else source.addEventListener("abort", () => abort(signal, source.reason));
    }
    return signal;
  }

  get aborted(): boolean {
    return reasons.has(this);
  }

  get reason(): unknown {
    return reasons.get(this);
  }

  throwIfAborted(): void {
    if (this.aborted) throw this.reason;
  }

  [INSPECT](): object {
    return showAs("AbortSignal", { aborted: this.aborted });
  }
}

export class AbortController {
  readonly signal: AbortSignal = new AbortSignal();

  abort(reason?: unknown): void {
    abort(this.signal, reason);
  }
}

function abort(signal: AbortSignal, reason: unknown = new DOMException("This operation was aborted", "AbortError")) {
  if (signal.aborted) return;

  reasons.set(signal, reason);
  signal.dispatchEvent(new Event("abort"));
}
