import { guarded } from "../outcome.ts";

type Listener = ((event: Event) => unknown) | { handleEvent(event: Event): unknown };

interface ListenerOptions {
  once?: boolean;
  signal?: EventTarget & { aborted: boolean };
}

export class Event {
  readonly type: string;
  target: EventTarget | null = null;

  constructor(type: string) {
    this.type = String(type);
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
    event.target = this;

    for (const [listener, once] of Array.from(listeners)) {
      if (!listeners.has(listener)) continue;
      if (once) listeners.delete(listener);
      guarded(() => typeof listener === "function" ? listener.call(this, event) : listener.handleEvent(event));
    }
    return true;
  }
}
