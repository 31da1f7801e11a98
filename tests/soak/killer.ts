import { setTimeout as sleep } from "node:timers/promises";
import { descendantsOf, processOf } from "./process_tree.ts";

/** The reaper is spared: it is what ends the others if the server is killed. */
const VICTIMS = ["python", "javascript", "files", "shell"].flatMap((kind) => Array(3).fill(kind))
  .concat("python template", "javascript template", "spawner");

const MAX_WORK_BETWEEN_KILLS = 80;

/** A request may be handed to a process whose death the server has yet to hear of. */
const NOTICE_MS = 500;

/** Kills descendants of the server, and nothing else, and remembers when. */
export class Killer {
  kills = [];
  /** The identity of every descendant that was ever seen. */
  seen = new Set();
  #server;

  constructor(server) {
    this.#server = server;
  }

  look() {
    const processes = descendantsOf(this.#server);
    for (const { identity } of processes) this.seen.add(identity);
    return processes;
  }

  /** Kills keep pace with the work done and not with the clock, or a slow machine would do nothing but restart. */
  async prowl(dice, until, workDone) {
    while (performance.now() < until) {
      const due = workDone() + dice.below(MAX_WORK_BETWEEN_KILLS);
      while (workDone() < due && performance.now() < until) await sleep(50);

      // The kind is chosen first, or shells, which are short-lived, would hardly ever be hit.
      const wanted = dice.pick(VICTIMS);
      for (let tries = 0; tries < 10; tries++) {
        const victim = dice.pick(this.look().filter(({ kind }) => kind === wanted));
        if (victim && this.kill(victim)) break;
        await sleep(30);
      }
    }
  }

  kill({ pid, identity, kind }) {
    if (processOf(pid)?.identity !== identity) return false;

    try {
      Deno.kill(pid, "SIGKILL");
    } catch {
      return false;
    }
    this.kills.push({ kind, at: performance.now() });
    return true;
  }

  hasKilled(kinds, since) {
    return this.kills.some(({ kind, at }) => kinds.includes(kind.replace(" template", "")) && at >= since - NOTICE_MS);
  }
}
