/** @import { Call } from "./answers.d.ts" */

import { isRecord, stringifyJson } from "../../../runtime/lib/json.ts";
import { visible } from "../../../runtime/lib/text.ts";
import { element, labelled } from "./elements.js";
import { clip, duration, visibleLines } from "./format.js";

const MAX_TEXT_CHARS = 4000;
const MAX_GIST_CHARS = 80;

/** @type {Record<string, string>} */
const UNFINISHED = { running: "running", awaiting_approval: "waiting", interrupted: "stopped" };

/** One call on the timeline: a bar, which opens to the call's arguments and outcome. It keeps only what it shows. */
export class CallRow {
  status = "running";
  startedAt = 0;
  /** @type {number | null} */
  durationMs = null;

  #tool = "";
  #gist = "";
  /** @type {Map<string, string>} */
  #facts = new Map();
  /** @type {ReturnType<typeof createView> | undefined} */
  #view;

  /** @param {number} id */
  constructor(id) {
    this.id = id;
  }

  /** @param {Partial<Call>} news */
  update(news) {
    if (news.status) this.status = news.status;
    if (news.started_at) this.startedAt = Date.parse(news.started_at);
    if (news.duration_ms !== undefined) this.durationMs = news.duration_ms;

    if (news.tool !== undefined) {
      this.#tool = visible(clip(news.tool, MAX_GIST_CHARS));
      this.#gist = gistOf(news.arguments);
      this.#facts.clear();
      this.#note("Arguments", textOf(news.arguments));
    }

    if (news.error) this.#note("Error", `${news.error.code}: ${news.error.message}`);
    else if (news.result !== undefined) this.#note("Result", textOf(news.result));
    if (news.verdict && news.reason) this.#note("Policy", `${news.verdict}: ${news.reason}`);

    if (this.#view) this.#fill(this.#view);
  }

  /**
   * The row's element, with its bar placed on an axis. A call that has not ended reaches to the axis' end.
   * @param {{ start: number, length: number }} axis
   * @param {boolean} waiting Whether an approval for this call is pending.
   */
  draw({ start, length }, waiting) {
    const view = this.#view ??= this.#fill(createView());
    const status = waiting ? "awaiting_approval" : this.status;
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
    view.name.replaceChildren(element("b", "", this.#tool), " ", this.#gist);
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
 * A long value arrives as JSON text that was cut short, and reads best as it is.
 * @param {unknown} value
 */
function textOf(value) {
  return typeof value === "string" ? value : stringifyJson(value, 2);
}

/**
 * The first argument, which mostly tells one call of a tool from the next.
 * @param {unknown} args
 */
function gistOf(args) {
  const first = (isRecord(args) ? Object.values(args)[0] : args) ?? "";
  return visible(clip(typeof first === "string" ? first : stringifyJson(first), MAX_GIST_CHARS));
}
