import type { Sandbox } from "@daytona/sdk";
import { IS_HELD } from "../remote/transport.ts";

/** A third of the shortest limit that the service can be given. */
const MAX_HEARTBEAT_MS = 20_000;
const CHECK_SECONDS = 10;

interface Watched {
  idleSeconds: number | undefined;
  sandbox(): Sandbox | undefined;
  isBusy(): boolean;
}

/** Keeps a sandbox awake during quiet work. The service counts only requests as activity, and would stop it. */
export class KeepAwake implements Disposable {
  readonly #watched: Watched;
  readonly #timer: ReturnType<typeof setInterval>;
  #mayBeHeld = false;
  #isChecking = false;

  constructor(watched: Watched) {
    this.#watched = watched;

    const third = (watched.idleSeconds ?? Infinity) * 1000 / 3;
    this.#timer = setInterval(() => this.#heartbeat(), Math.min(third, MAX_HEARTBEAT_MS));
    Deno.unrefTimer(this.#timer);
  }

  /** A script has run, and may have left a background process. */
  noteUse(): void {
    this.#mayBeHeld = true;
  }

  [Symbol.dispose](): void {
    clearInterval(this.#timer);
  }

  async #heartbeat(): Promise<void> {
    const sandbox = this.#watched.sandbox();
    if (!sandbox) return;

    // If it fails, the next beat is still in time.
    if (this.#watched.isBusy()) await sandbox.refreshActivity().catch(() => {});
    else if (this.#mayBeHeld && !this.#isChecking) await this.#checkForProcesses(sandbox);
  }

  /** The check itself counts as activity, so checking stops as soon as it finds no process. */
  async #checkForProcesses(sandbox: Sandbox): Promise<void> {
    this.#mayBeHeld = false;
    this.#isChecking = true;

    try {
      const { exitCode } = await sandbox.process.executeCommand(IS_HELD, undefined, undefined, CHECK_SECONDS);
      if (exitCode === 0) this.#mayBeHeld = true;
    } catch {
      await sandbox.refreshData().catch(() => {});
      if (sandbox.state === "started") this.#mayBeHeld = true;
    } finally {
      this.#isChecking = false;
    }
  }
}
