import { ToolError } from "../lib/errors.ts";

/** The queue is full. Unlike other limits, a caller should respond to this one by retrying. */
export class QueueFullError extends ToolError {}

/** Whose run it is, for taking turns. */
export interface Turn {
  owner: string;
  /**
   * Runs that a script may be waiting for, such as the rows of a batch, are in a group of their own. They then never
   * wait for that script to end.
   */
  group: string;
  /** The most runs of its group at once. */
  maxRuns: number;
}

export interface SchedulerOptions {
  /** The most runs that compute at once. Those that wait for a call or a timer do not count. */
  maxComputing: number;
  /** The most runs of one owner that may wait for their turn. */
  maxQueue: number;
  /** Whether the memory and the system's limits allow one more run beside this many. */
  hasRoom(running: number): boolean;
}

/** A run's permission to go on. It counts as computing until it says otherwise. */
export interface Slot extends Disposable {
  setComputing(isComputing: boolean): void;
}

interface Waiter extends Turn {
  resolve(slot: Slot): void;
}

/** The runs of one owner in one group. */
interface Share {
  key: string;
  group: string;
  waiters: Set<Waiter>;
  running: number;
  computing: number;
}

/**
 * Decides when each run starts. Runs wait while the cores are busy or there is no room, and then the owner with the
 * fewest goes first. Every owner can always have one run computing, so that no owner can shut another out.
 */
export class Scheduler {
  readonly #options: SchedulerOptions;
  /** The least recently served comes first. */
  readonly #shares = new Map<string, Share>();
  readonly #runningIn = new Map<string, number>();
  #running = 0;
  #computing = 0;
  #waiting = 0;

  constructor(options: SchedulerOptions) {
    this.#options = options;
  }

  /** Throws if the run would have to wait, and its owner's queue is full. */
  checkRoom(turn: Turn): void {
    const { maxQueue } = this.#options;
    const share = this.#shares.get(keyOf(turn)) ?? newShare(turn);
    if (share.waiters.size < maxQueue || (share.waiters.size === 0 && this.#mayStart(share, turn))) return;

    throw new QueueFullError(
      "limit_exceeded",
      `No more runs can start now, and ${maxQueue} are waiting. Try again shortly, or raise sandbox.max_queue.`,
    );
  }

  /** Waits for the run's turn. One owner's runs start in order of arrival. */
  admit(turn: Turn, signal: AbortSignal): Slot | Promise<Slot> {
    signal.throwIfAborted();

    const share = this.#shares.getOrInsertComputed(keyOf(turn), () => newShare(turn));
    if (share.waiters.size === 0 && this.#mayStart(share, turn)) return this.#start(share);

    const { promise, resolve, reject } = Promise.withResolvers<Slot>();
    const waiter = { ...turn, resolve };
    const leave = () => {
      if (!share.waiters.delete(waiter)) return;

      this.#waiting--;
      this.#forgetIfUnused(share);
      reject(signal.reason);
    };

    this.#waiting++;
    share.waiters.add(waiter);
    signal.addEventListener("abort", leave);
    return promise.finally(() => signal.removeEventListener("abort", leave));
  }

  /** Starts every waiting run that now can. Call it when memory has been freed. */
  dispatch(): void {
    while (this.#waiting > 0) {
      const ready = this.#shares.values().filter((share) => this.#mayStart(share, firstOf(share))).toArray();
      const [share] = ready.sort((a, b) => a.computing - b.computing || a.running - b.running);
      if (!share) return;

      const waiter = firstOf(share)!;
      share.waiters.delete(waiter);
      this.#waiting--;
      waiter.resolve(this.#start(share));
    }
  }

  #mayStart({ group, running, computing }: Share, turn?: Turn): boolean {
    const { maxComputing, hasRoom } = this.#options;
    if (!turn || (this.#runningIn.get(group) ?? 0) >= turn.maxRuns) return false;

    return (computing === 0 || this.#computing < maxComputing) && (running === 0 || hasRoom(this.#running));
  }

  #start(share: Share): Slot {
    let wasComputing = false;
    const count = (isComputing: boolean) => {
      const change = Number(isComputing) - Number(wasComputing);
      wasComputing = isComputing;
      share.computing += change;
      this.#computing += change;
    };

    count(true);
    this.#countRunning(share, 1);
    this.#shares.delete(share.key);
    this.#shares.set(share.key, share);

    return {
      setComputing: (isComputing) => {
        if (isComputing === wasComputing) return;
        count(isComputing);
        this.dispatch();
      },
      [Symbol.dispose]: () => {
        count(false);
        this.#countRunning(share, -1);
        this.#forgetIfUnused(share);
        this.dispatch();
      },
    };
  }

  #countRunning(share: Share, change: number): void {
    share.running += change;
    this.#running += change;
    this.#runningIn.set(share.group, (this.#runningIn.get(share.group) ?? 0) + change);
  }

  #forgetIfUnused({ key, running, waiters }: Share): void {
    if (running + waiters.size === 0) this.#shares.delete(key);
  }
}

function keyOf({ owner, group }: Turn): string {
  return `${group}\0${owner}`;
}

function newShare(turn: Turn): Share {
  return { key: keyOf(turn), group: turn.group, waiters: new Set(), running: 0, computing: 0 };
}

function firstOf({ waiters }: Share): Waiter | undefined {
  return waiters.values().next().value;
}
