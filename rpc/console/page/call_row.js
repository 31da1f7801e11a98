/** @import { Call } from "./api_types.d.ts" */

import { isRecord, stringifyJson } from "../../../runtime/lib/json.ts";
import { visible } from "../../../runtime/lib/text.ts";
import { element, labelled } from "./elements.js";
import { clip, duration, visibleLines } from "./format.js";

const MAX_TEXT_CHARS = 4000;
const MAX_SUMMARY_CHARS = 80;

/** @type {Record<string, string>} */
const UNFINISHED = {
  running: "running",
  awaiting_approval: "waiting",
  awaiting_tool_results: "waiting",
  interrupted: "stopped",
};

/** One call on the timeline: a bar, which opens to the call's arguments and outcome. It keeps only what it shows. */
export class CallRow {
  status = "running";
  startedAt = 0;
  /** @type {number | null} */
  durationMs = null;

  #tool = "";
  #summary = "";
  /** @type {Map<string, string>} */
  #facts = new Map();
  /** @type {ReturnType<typeof createView> | undefined} */
  #view;

  /** @param {number} id */
  constructor(id) {
    this.id = id;
  }

  /** @param {Partial<Call>} update */
  update(update) {
    if (update.status) this.status = update.status;
    if (update.started_at) this.startedAt = Date.parse(update.started_at);
    if (update.duration_ms !== undefined) this.durationMs = update.duration_ms;

    if (update.tool !== undefined) {
      this.#tool = visible(clip(update.tool, MAX_SUMMARY_CHARS));
      this.#summary = summaryOf(update.arguments);
      this.#facts.clear();
      this.#note("Arguments", textOf(update.arguments));
    }

    if (update.error) this.#note("Error", `${update.error.code}: ${update.error.message}`);
    else if (update.result !== undefined) this.#note("Result", textOf(update.result));
    if (update.verdict && update.reason) this.#note("Policy", `${update.verdict}: ${update.reason}`);

    if (this.#view) this.#fill(this.#view);
  }

  /**
   * The row's element, with its bar placed on an axis. A call that has not ended reaches to the axis' end.
   * @param {{ start: number, length: number }} axis
   * @param {string} [waiting] The status of a call that waits for an answer from outside.
   */
  draw({ start, length }, waiting) {
    const view = this.#view ??= this.#fill(createView());
    const status = this.status === "running" ? waiting ?? "running" : this.status;
    const offset = (this.startedAt - start) / length;

    view.root.dataset.status = status;
    view.time.textContent = UNFINISHED[status] ?? duration(this.durationMs ?? 0);
    view.time.title = status.replaceAll("_", " ");
    view.bar.style.left = `${100 * offset}%`;
    view.bar.style.width = `${100 * (this.durationMs === null ? 1 - offset : this.durationMs / length)}%`;
    return view.root;
  }

  /** Frees the element of a row that has left the page. */
  undraw() {
    this.#view = undefined;
  }

  /**
   * @param {string} label
   * @param {string} text
   */
  #note(label, text) {
    this.#facts.set(label, visibleLines(clip(text, MAX_TEXT_CHARS)));
  }

  /** @param {ReturnType<typeof createView>} view */
  #fill(view) {
    view.name.replaceChildren(element("b", "", this.#tool), " ", this.#summary);
    view.facts.replaceChildren(...Array.from(this.#facts, ([label, text]) => labelled(label, text)));
    return view;
  }
}

function createView() {
  const name = element("span", "name");
  const bar = element("span", "span");
  const time = element("span", "time");
  const facts = element("div", "facts");

  const root = element("details", "call", element("summary", "", name, element("span", "track", bar), time), facts);
  return { root, name, bar, time, facts };
}

/**
 * A long value arrives as truncated JSON text, which is shown unquoted.
 * @param {unknown} value
 */
function textOf(value) {
  return typeof value === "string" ? value : stringifyJson(value, 2);
}

/**
 * The first argument, which is usually enough to tell calls of one tool apart.
 * @param {unknown} args
 */
function summaryOf(args) {
  const first = (isRecord(args) ? Object.values(args)[0] : args) ?? "";
  return visible(clip(typeof first === "string" ? first : stringifyJson(first), MAX_SUMMARY_CHARS));
}
