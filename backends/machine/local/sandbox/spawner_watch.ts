import { unlessThrown } from "../../../../runtime/lib/errors.ts";
import type { Spawner } from "./spawner.ts";

const POLL_MS = 50;

/**
 * The model's processes can signal their spawner, which also relays a check's commands. To a check, that would look like
 * a command that failed or timed out, which may be just what it hopes to see.
 */
export class SpawnerWatch implements Disposable {
  readonly #spawner: Spawner;
  readonly #timer: ReturnType<typeof setInterval>;
  #wasStopped = false;

  constructor(spawner: Spawner) {
    this.#spawner = spawner;
    // An earlier stop has affected none of the check's commands.
    this.#resume();

    this.#timer = setInterval(() => {
      if (!this.#isStopped()) return;
      this.#wasStopped = true;
      this.#resume();
    }, POLL_MS);
    Deno.unrefTimer(this.#timer);
  }

  get wasInterrupted(): boolean {
    return this.#wasStopped || this.#spawner.wasKilled;
  }

  [Symbol.dispose](): void {
    clearInterval(this.#timer);
  }

  #isStopped(): boolean {
    const { isAlive, pid } = this.#spawner;
    return isAlive && /^State:\s+T/m.test(unlessThrown(() => Deno.readTextFileSync(`/proc/${pid}/status`)) ?? "");
  }

  #resume(): void {
    if (this.#spawner.isAlive) unlessThrown(() => Deno.kill(this.#spawner.pid, "SIGCONT"));
  }
}
