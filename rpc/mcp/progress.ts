import type { ServerContext } from "@modelcontextprotocol/server";

const REPORT_EVERY_MS = 250;

/** Clients time a request out from its latest progress, so a quiet script is reported on too. */
const QUIET_REPORT_MS = 5000;

const MAX_MESSAGE_CHARS = 200;

/** Sends progress notifications to a client that asked for them: one at once, and then the latest event, throttled. */
export class Progress {
  readonly #mask: (text: string) => string;
  #send?: (message: string) => void;
  #unsent?: string;
  #sentAt = -Infinity;

  constructor(mask: (text: string) => string) {
    this.#mask = mask;
  }

  note(message: string): void {
    this.#unsent = message;
    this.#report();
  }

  /** Reports to this request until the result is disposed of. */
  reportTo({ mcpReq: { _meta, notify } }: ServerContext): Disposable {
    const progressToken = _meta?.progressToken;
    if (progressToken === undefined) return { [Symbol.dispose]() {} };

    let progress = 0;
    this.#send = (message) => {
      notify({ method: "notifications/progress", params: { progressToken, progress: ++progress, message } }).catch(
        () => {},
      );
    };
    const timer = setInterval(() => this.#report(), REPORT_EVERY_MS);
    this.#report();

    return {
      [Symbol.dispose]: () => {
        clearInterval(timer);
        this.#send = undefined;
      },
    };
  }

  #report(): void {
    const due = this.#unsent === undefined ? QUIET_REPORT_MS : REPORT_EVERY_MS;
    if (!this.#send || performance.now() - this.#sentAt < due) return;

    this.#send(this.#mask(this.#unsent ?? "Running").slice(0, MAX_MESSAGE_CHARS).toWellFormed());
    this.#unsent = undefined;
    this.#sentAt = performance.now();
  }
}
