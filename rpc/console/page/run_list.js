/** @import { RunSummary } from "./api_types.d.ts" */
/** @import { Api } from "./api.js" */

import { visible } from "../../../runtime/lib/text.ts";
import { attempt, element, find, statusBadge } from "./elements.js";
import { count, duration } from "./format.js";

const PAGE_SIZE = 20;
const DATE = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });

/** Past runs, newest first, a page at a time. */
export class RunList {
  #api;
  #filter = find("select", "run-filter");
  #newer = find("button", "newer-runs");
  #older = find("button", "older-runs");
  #loading = new AbortController();

  /** @param {Api} api */
  constructor(api) {
    this.#api = api;
    this.#filter.addEventListener("change", () => attempt(() => this.show()));
  }

  /** @param {string[]} cursors The cursors that lead from the first page to the one to show. */
  async show(cursors = []) {
    this.#loading.abort();
    this.#loading = new AbortController();

    const query = Object.entries({
      limit: String(PAGE_SIZE),
      cursor: cursors.at(-1) ?? "",
      status: this.#filter.value,
    });
    const search = new URLSearchParams(query.filter(([, value]) => value));

    /** @type {{ runs: RunSummary[], next_cursor: string | null }} */
    const { runs, next_cursor: next } = await this.#api.get(`runs?${search}`, this.#loading.signal);
    const rows = runs.length > 0 ? runs.map(runRow) : [element("p", "empty", "No runs to show.")];
    find("div", "run-list").replaceChildren(...rows);

    this.#newer.disabled = cursors.length === 0;
    this.#newer.onclick = () => attempt(() => this.show(cursors.slice(0, -1)));
    this.#older.disabled = next === null;
    this.#older.onclick = () => attempt(() => this.show([...cursors, next ?? ""]));
  }
}

/** @param {RunSummary} run */
function runRow(run) {
  const calls = run.tool_calls_made;

  const row = element(
    "a",
    "run-row",
    statusBadge(run.status),
    element("code", "name", visible(run.title)),
    element("span", "note extra", run.language),
    element("span", "note extra", `${count(calls)} ${calls === 1 ? "call" : "calls"}`),
    element("span", "note extra", run.duration_seconds ? duration(run.duration_seconds * 1000) : ""),
    element("span", "note", DATE.format(new Date(run.created_at))),
  );
  row.href = `#script/${run.run_id}`;
  return row;
}
