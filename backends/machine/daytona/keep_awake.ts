import type { Sandbox } from "@daytona/sdk";
import { IS_HELD } from "../remote/transport.ts";

/** A third of the shortest limit that the service can be given. */
const LONGEST_BEAT_MS = 20_000;
const CHECK_SECONDS = 10;

interface Watched {
  idleSeconds: number | undefined;
  sandbox(): Sandbox | undefined;
  isBusy(): boolean;
}

/** The service counts only requests as activity, so it would stop a sandbox in the middle of quiet work. */
export class KeepAwake implements Disposable {
  readonly #watched: Watched;
  readonly #timer: ReturnType<typeof setInterval>;
  #mayBeHeld = false;
  #isLooking = false;

  constructor(watched: Watched) {
    this.#watched = watched;

    const third = (watched.idleSeconds ?? Infinity) * 1000 / 3;
    this.#timer = setInterval(() => this.#beat(), Math.min(third, LONGEST_BEAT_MS));
    Deno.unrefTimer(this.#timer);
  }

  /** A script has run, and may have left a background process. */
  noteUse(): void {
    this.#mayBeHeld = true;
  }

  [Symbol.dispose](): void {
    clearInterval(this.#timer);
  }

  async #beat(): Promise<void> {
    const sandbox = this.#watched.sandbox();
    if (!sandbox) return;

    // If it fails, the next beat is still in time.
    if (this.#watched.isBusy()) await sandbox.refreshActivity().catch(() => {});
    else if (this.#mayBeHeld && !this.#isLooking) await this.#lookForProcesses(sandbox);
  }

  /** Looking is itself activity, so it stops at the first look that finds nothing. */
  async #lookForProcesses(sandbox: Sandbox): Promise<void> {
    this.#mayBeHeld = false;
    this.#isLooking = true;

    try {
      const { exitCode } = await sandbox.process.executeCommand(IS_HELD, undefined, undefined, CHECK_SECONDS);
      if (exitCode === 0) this.#mayBeHeld = true;
    } catch {
      await sandbox.refreshData().catch(() => {});
      if (sandbox.state === "started") this.#mayBeHeld = true;
    } finally {
      this.#isLooking = false;
    }
  }
}
