import { EXIT } from "./exit_status.ts";

const SIGNALS = ["SIGINT", "SIGTERM"] as const;

/** Turns Ctrl-C and SIGTERM into an abort, so that work in flight is cancelled cleanly. A second one exits at once. */
export class Interruption extends AbortController implements Disposable {
  readonly #onSignal = () => this.signal.aborted ? Deno.exit(EXIT.interrupted) : this.abort();

  constructor() {
    super();
    for (const name of SIGNALS) Deno.addSignalListener(name, this.#onSignal);
  }

  [Symbol.dispose](): void {
    for (const name of SIGNALS) Deno.removeSignalListener(name, this.#onSignal);
  }
}
