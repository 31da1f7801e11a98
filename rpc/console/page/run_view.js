/** @import { Run, RunEvent } from "./api_types.d.ts" */
/** @import { Api } from "./api.js" */
/** @import { Approvals } from "./approvals.js" */

import { floatText } from "../../../runtime/lib/json_spelling.ts";
import { displayFigures } from "./displays.js";
import { attempt, find, labelled, showProblem, statusBadge } from "./elements.js";
import { clip, duration, exactJson } from "./format.js";
import { Output } from "./output.js";
import { Timeline } from "./timeline.js";

const ACTIVE = ["queued", "running", "awaiting_approval"];
const MAX_OUTCOME_CHARS = 100_000;

/** One run, live or past: its state, its questions, its output and its calls. */
export class RunView {
  id = "";

  #api;
  #approvals;
  #output = new Output();
  #timeline = new Timeline();
  #retry = find("input", "retry");
  #following = new AbortController();
  #status = "";

  /**
   * @param {Api} api
   * @param {Approvals} approvals
   */
  constructor(api, approvals) {
    this.#api = api;
    this.#approvals = approvals;

    approvals.addEventListener("update", () => {
      this.#showState();
      // No event says that a run has left the queue.
      if (this.#status === "queued") this.#checkQueue().catch(() => {});
    });
    find("button", "cancel").addEventListener("click", () => attempt(() => api.post(`${this.#path}/cancel`)));
    find("button", "resume").addEventListener("click", () => attempt(() => this.#resume()));
  }

  /**
   * Resolves with the run once it is on the page, and goes on following it.
   * @param {string} id
   */
  async open(id) {
    this.close();
    this.id = id;

    const { signal } = this.#following;
    const run = await this.#read(signal).catch((error) => {
      if (!signal.aborted) this.close();
      throw error;
    });

    this.#output.clear();
    this.#timeline.clear();
    this.#retry.checked = false;
    // The outcome is shown only after all events, so that "success" never appears above partial output.
    this.#show(run, { ended: false });

    this.#follow(signal).catch(showProblem);
    return run;
  }

  close() {
    this.#following.abort();
    this.#following = new AbortController();
    this.id = "";
    this.#status = "";

    find("section", "run").hidden = true;
    find("p", "no-run").hidden = false;
  }

  get #path() {
    return `runs/${encodeURIComponent(this.id)}`;
  }

  /**
   * @param {AbortSignal} signal
   * @returns {Promise<Run>}
   */
  #read(signal) {
    return this.#api.get(this.#path, signal);
  }

  /** @param {AbortSignal} signal */
  async #follow(signal) {
    for await (const event of this.#api.events(`${this.#path}/events`, signal)) this.#onEvent(event);

    const run = await this.#read(signal);
    this.#timeline.settle(run.calls);
    this.#show(run, { ended: true });
    this.#approvals.refresh();
  }

  /** @param {RunEvent} event */
  #onEvent({ type, data }) {
    if (type === "output") this.#output.write(data.stream, data.text);
    if (type === "call") this.#timeline.begin(data);
    if (type === "result") this.#timeline.end(data);
    if (type === "approval") this.#approvals.refresh();
    this.#leaveQueue();
  }

  async #checkQueue() {
    const { status } = await this.#read(this.#following.signal);
    if (status !== "queued") this.#leaveQueue();
  }

  #leaveQueue() {
    if (this.#status !== "queued") return;

    this.#status = "running";
    this.#showState();
  }

  async #resume() {
    const { id } = this;

    await this.#api.post(`${this.#path}/resume`, { retry: this.#retry.checked, wait: false });
    if (this.id === id) await this.open(id);
  }

  /**
   * @param {Run} run
   * @param {{ ended: boolean }} progress
   */
  #show(run, { ended }) {
    const isLoading = !ended && !ACTIVE.includes(run.status);
    const took = ended ? ` · ${duration(run.duration_seconds * 1000)}` : "";

    this.#status = isLoading ? "loading" : run.status.replace("awaiting_approval", "running");
    this.#showState();

    find("span", "run-facts").textContent = run.run_id.slice(0, 8) + took;
    find("span", "run-facts").title = run.run_id;
    find("div", "displays").replaceChildren(...(isLoading ? [] : displayFigures(run.displays)));
    find("div", "ending").replaceChildren(...(ended ? outcomeOf(run) : []));
    find("div", "resuming").hidden = !(ended && run.resumable);
    find("section", "run").hidden = false;
    find("p", "no-run").hidden = true;
  }

  #showState() {
    const isActive = ACTIVE.includes(this.#status);
    const pending = this.#approvals.pending.filter(({ run_id }) => isActive && run_id === this.id);
    const badge = statusBadge(pending.length > 0 ? "awaiting_approval" : this.#status);

    // A screen reader announces every replacement.
    const place = find("span", "run-status");
    if (place.textContent !== badge.textContent) place.replaceChildren(badge);

    find("button", "cancel").hidden = !isActive;
    this.#approvals.draw(find("div", "run-approvals"), pending);
    this.#timeline.markWaiting(pending.map(({ call }) => call));
  }
}

/** @param {Run} run */
function outcomeOf(run) {
  const { error, result, result_repr } = run;
  if (error) return [labelled("Error", clip(error, MAX_OUTCOME_CHARS), "failure")];

  const text = result === null ? result_repr : floatText(run, "result") ?? exactJson(result);
  return text === null ? [] : [labelled("Result", clip(text, MAX_OUTCOME_CHARS))];
}
