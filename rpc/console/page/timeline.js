/** @import { Call, CallEnd, CallStart } from "./api_types.d.ts" */

import { CallRow } from "./call_row.js";
import { arrange, find } from "./elements.js";
import { count } from "./format.js";

const MAX_CALLS = 10_000;
const PAGE_SIZE = 100;

/** The axis grows by this factor to leave room for calls that have not ended. */
const OPEN_END = 1.25;

/** A run's calls, a page at a time. It follows the last page until the user pages back. */
export class Timeline {
  #earlier = find("button", "earlier-calls");
  #later = find("button", "later-calls");
  /** @type {Map<number, CallRow>} */
  #rows = new Map();
  /** @type {CallRow[]} */
  #drawn = [];
  /** @type {Map<number, string>} */
  #waiting = new Map();
  #page = Infinity;
  #dropped = 0;
  #frame = 0;

  constructor() {
    this.#earlier.addEventListener("click", () => this.#turn(-1));
    this.#later.addEventListener("click", () => this.#turn(1));
  }

  clear() {
    this.#rows.clear();
    this.#page = Infinity;
    this.#dropped = 0;
    this.#draw();
  }

  /** @param {CallStart} event */
  begin({ at, ...call }) {
    const row = this.#rows.get(call.id) ?? new CallRow(call.id);
    row.update({ ...call, status: "running", started_at: at, duration_ms: null });
    this.#rows.set(call.id, row);

    if (this.#rows.size > MAX_CALLS) {
      this.#rows.delete(this.#rows.keys().next().value ?? call.id);
      this.#dropped++;
    }
    this.#drawSoon();
  }

  /** @param {CallEnd} event */
  end({ id, at, result, error }) {
    const row = this.#rows.get(id);

    row?.update({ status: error ? "error" : "success", duration_ms: Date.parse(at) - row.startedAt, result, error });
    this.#drawSoon();
  }

  /**
   * Updates each row from the journal's record, which has more detail than the events.
   * @param {Call[]} calls
   */
  settle(calls) {
    for (const call of calls) this.#rows.get(call.id)?.update(call);
    this.#draw();
  }

  /**
   * @param {number[]} forApproval The ids of the calls that wait for a person.
   * @param {number[]} forResult The ids of those that wait for the run's caller.
   */
  markWaiting(forApproval, forResult) {
    this.#waiting.clear();
    for (const id of forResult) this.#waiting.set(id, "awaiting_tool_results");
    for (const id of forApproval) this.#waiting.set(id, "awaiting_approval");
    this.#drawSoon();
  }

  get #lastPage() {
    return Math.max(0, Math.ceil(this.#rows.size / PAGE_SIZE) - 1);
  }

  /** @param {number} pages */
  #turn(pages) {
    const page = Math.min(this.#page, this.#lastPage) + pages;
    this.#page = page < this.#lastPage ? page : Infinity;
    this.#draw();
  }

  #drawSoon() {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      this.#draw();
    });
  }

  #draw() {
    const page = Math.min(this.#page, this.#lastPage);
    const rows = Array.from(this.#rows.values()).slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE);
    const axis = axisOf(rows);

    arrange(find("div", "calls"), rows.map((row) => row.draw(axis, this.#waiting.get(row.id))));
    this.#drawn.filter((row) => !rows.includes(row)).forEach((row) => row.undraw());
    this.#drawn = rows;

    const skipped = this.#dropped + page * PAGE_SIZE;
    const range = this.#lastPage > 0 ? `${count(skipped + 1)}–${count(skipped + rows.length)} of ` : "";
    find("span", "call-range").textContent = range + count(this.#dropped + this.#rows.size);

    find("span", "call-pages").hidden = this.#lastPage === 0;
    this.#earlier.disabled = page === 0;
    this.#later.disabled = page === this.#lastPage;
  }
}

/** @param {CallRow[]} rows */
function axisOf(rows) {
  const start = Math.min(...rows.map((row) => row.startedAt));
  const end = Math.max(...rows.map((row) => row.startedAt + (row.durationMs ?? 0)));

  const room = rows.some((row) => row.durationMs === null) ? OPEN_END : 1;
  return { start, length: Math.max(1, end - start) * room };
}
