import { DOMException } from "../errors.ts";
import { INSPECT, showAs } from "../node/inspection.ts";
import { timerGlobals } from "../node/timers.ts";
import { guarded } from "../outcome.ts";

type Listener = ((event: Event) => unknown) | { handleEvent(event: Event): unknown };

interface ListenerOptions {
  once?: boolean;
  signal?: EventTarget & { aborted: boolean };
}

interface EventOptions {
  bubbles?: boolean;
  cancelable?: boolean;
  detail?: unknown;
}

/** The events whose remaining listeners are skipped. */
const stopped = new WeakSet<Event>();

export class Event {
  readonly type: string;
  readonly bubbles: boolean;
  readonly cancelable: boolean;
  defaultPrevented = false;
  target: EventTarget | null = null;
  currentTarget: EventTarget | null = null;

  constructor(type: string, options?: EventOptions | null) {
    this.type = String(type);
    this.bubbles = Boolean(options?.bubbles);
    this.cancelable = Boolean(options?.cancelable);
  }

  preventDefault(): void {
    if (this.cancelable) this.defaultPrevented = true;
  }

  /** As in Node, a target has no parent for the event to reach. */
  stopPropagation(): void {}

  stopImmediatePropagation(): void {
    stopped.add(this);
  }
}

export class CustomEvent extends Event {
  readonly detail: unknown;

  constructor(type: string, options?: EventOptions | null) {
    super(type, options);
    this.detail = options?.detail ?? null;
  }
}

export class EventTarget {
  /** By the type of event, each listener and whether it listens only once. */
  readonly #listeners = new Map<string, Map<Listener, boolean>>();

  addEventListener(type: string, listener: Listener, { once = false, signal }: ListenerOptions = {}): void {
    if (signal?.aborted) return;
    signal?.addEventListener("abort", () => this.removeEventListener(type, listener));

    this.#listeners.set(type, (this.#listeners.get(type) ?? new Map()).set(listener, once));
  }

  removeEventListener(type: string, listener: Listener): void {
    this.#listeners.get(type)?.delete(listener);
  }

  dispatchEvent(event: Event): boolean {
    const listeners = this.#listeners.get(event.type) ?? new Map<Listener, boolean>();
    event.target = event.currentTarget = this;

    for (const [listener, once] of Array.from(listeners)) {
      if (!listeners.has(listener) || stopped.has(event)) continue;
      if (once) listeners.delete(listener);
      guarded(() => typeof listener === "function" ? listener.call(this, event) : listener.handleEvent(event));
    }

    stopped.delete(event);
    event.currentTarget = null;
    return !event.defaultPrevented;
  }
}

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
