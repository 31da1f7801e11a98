/** The clock gets coarser the more often its value has changed, which bounds the size of the record. */
const RESOLUTIONS = [{ upTo: 2000, ms: 0.001 }, { upTo: 50_000, ms: 1 }, { upTo: Infinity, ms: 50 }];

/**
 * The clock that the interpreters see. Every reading is recorded, so that a resumed or replayed run gets the same ones.
 *
 * The record is a list of numbers: the count of readings, then an index and a value for each reading that differed from
 * the previous one. With a negative index, the value is the total time that the run has been paused as of that reading.
 * Index 0 marks a run whose wall clock has microseconds. Python runs that were recorded without it replay without them.
 */
export class Clock {
  readonly #realNow = Date.now;
  readonly #realElapsed = performance.now.bind(performance);

  #offset = 0;
  #value = 0;
  #pausedMs = 0;
  #isResuming = false;
  #readings = 0;
  #changes = 0;
  #isStale = true;
  #wantsMicroseconds = false;
  #hasMicroseconds = false;

  #recorded = new Map<number, number>();
  #reported = 0;
  #unreported: number[] = [];

  /** Replaces the process's clocks, which both engines read. Python's `time.time` is `Date.now`, and needs microseconds. */
  install({ microseconds }: { microseconds: boolean }): void {
    this.#wantsMicroseconds = microseconds;
    Date.now = () => this.#hasMicroseconds ? this.#read() : Math.floor(this.#read());
    // A script's own timeouts must not run out while it is stopped, waiting for approval.
    performance.now = () => this.#read() - this.#pausedMs;
  }

  start(record: readonly string[]): void {
    this.#offset = this.#realNow() - this.#realElapsed();
    this.#isResuming = record.length > 0;
    this.#value = this.#pausedMs = 0;
    this.#readings = this.#changes = this.#reported = 0;
    this.#isStale = true;
    this.#unreported = [];
    this.#recorded = new Map();

    for (const part of record) {
      const [count = 0, ...changes] = part.split(",").map(Number);
      for (let at = 0; at < changes.length; at += 2) this.#recorded.set(changes[at]!, changes[at + 1]!);
      this.#reported = count;
    }

    this.#hasMicroseconds = this.#wantsMicroseconds && (!this.#isResuming || this.#recorded.has(0));
    if (this.#hasMicroseconds && !this.#isResuming) this.#unreported.push(0, 1);
  }

  /** Makes the next reading exact, however coarse the clock has become. Call it after the script has waited. */
  refresh(): void {
    this.#isStale = true;
  }

  get hasUnreported(): boolean {
    return this.#readings > this.#reported;
  }

  /** Returns the part of the record that has not been sent to the host, if any. */
  report(): string | undefined {
    if (!this.hasUnreported) return undefined;

    this.#reported = this.#readings;
    return [this.#readings, ...this.#unreported.splice(0)].join(",");
  }

  #read(): number {
    const reading = ++this.#readings;
    this.#pausedMs = this.#recorded.get(-reading) ?? this.#pausedMs;
    if (reading <= this.#reported) return this.#value = this.#recorded.get(reading) ?? this.#value;

    const now = Math.round((this.#offset + this.#realElapsed()) * 1000) / 1000;
    const resolution = this.#isStale || this.#isResuming ? 0 : RESOLUTIONS.find(({ upTo }) => this.#changes < upTo)!.ms;

    if (this.#isResuming) this.#unreported.push(-reading, this.#pausedMs += Math.max(0, now - this.#value));
    this.#isResuming = false;

    if (now > this.#value && now - this.#value >= resolution) {
      if (!this.#isStale) this.#changes++;
      this.#isStale = false;
      this.#unreported.push(reading, this.#value = now);
    }
    return this.#value;
  }
}
