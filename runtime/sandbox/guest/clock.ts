/** How far the clock must have moved to count as a new reading, by how many it has had. This bounds the record. */
const RESOLUTIONS = [{ upTo: 2000, ms: 0.001 }, { upTo: 50_000, ms: 1 }, { upTo: Infinity, ms: 50 }];

/**
 * The time as the interpreters see it. Every reading is recorded, and a run that is taken up again gets the same ones.
 * The record is a list of numbers: how many readings there have been, then the number and value of each that differed
 * from the one before. A negative number says that from that reading on, the run has stood still for so long in all.
 */
export class Clock {
  readonly #realNow = Date.now;
  readonly #realElapsed = performance.now.bind(performance);

  #offset = 0;
  #value = 0;
  #stoodStill = 0;
  #isResuming = false;
  #readings = 0;
  #changes = 0;
  #isStale = true;

  #recorded = new Map<number, number>();
  #reported = 0;
  #unreported: number[] = [];

  /** Takes the place of the process's clocks, which both engines read. */
  install(): void {
    Date.now = () => Math.floor(this.#read());
    // A script's own timeouts must not run out while it is stopped, waiting for approval.
    performance.now = () => this.#read() - this.#stoodStill;
  }

  start(record: readonly string[]): void {
    this.#offset = this.#realNow() - this.#realElapsed();
    this.#isResuming = record.length > 0;
    this.#value =
      this.#stoodStill =
      this.#readings =
      this.#changes =
      this.#reported =
        0;
    this.#isStale = true;
    this.#unreported = [];
    this.#recorded = new Map();

    for (const part of record) {
      const [count = 0, ...changes] = part.split(",").map(Number);
      for (let at = 0; at < changes.length; at += 2) this.#recorded.set(changes[at]!, changes[at + 1]!);
      this.#reported = count;
    }
  }

  /** The script has been waiting, so its next reading is exact, however many it has had. */
  refresh(): void {
    this.#isStale = true;
  }

  get hasUnreported(): boolean {
    return this.#readings > this.#reported;
  }

  /** The part of the record that the host has yet to get, if there is any. */
  report(): string | undefined {
    if (!this.hasUnreported) return undefined;

    this.#reported = this.#readings;
    return [this.#readings, ...this.#unreported.splice(0)].join(",");
  }

  #read(): number {
    const reading = ++this.#readings;
    this.#stoodStill = this.#recorded.get(-reading) ?? this.#stoodStill;
    if (reading <= this.#reported) return this.#value = this.#recorded.get(reading) ?? this.#value;

    const now = Math.round((this.#offset + this.#realElapsed()) * 1000) / 1000;
    const resolution = this.#isStale || this.#isResuming ? 0 : RESOLUTIONS.find(({ upTo }) => this.#changes < upTo)!.ms;

    if (this.#isResuming) this.#unreported.push(-reading, this.#stoodStill += Math.max(0, now - this.#value));
    this.#isResuming = false;

    if (now > this.#value && now - this.#value >= resolution) {
      if (!this.#isStale) this.#changes++;
      this.#isStale = false;
      this.#unreported.push(reading, this.#value = now);
    }
    return this.#value;
  }
}
