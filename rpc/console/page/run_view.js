/** @import { Run, RunEvent, ToolCall } from "./api_types.d.ts" */
/** @import { Api } from "./api.js" */
/** @import { Approvals } from "./approvals.js" */

import { displayFigures } from "./displays.js";
import { find, onPress, reveal, showProblem, statusBadge } from "./elements.js";
import { Output } from "./output.js";
import { headlineOf, metadataLinks, outcomeOf, toolCallsCard } from "./run_facts.js";
import { RunFiles } from "./run_files.js";
import { Timeline } from "./timeline.js";
import { WorkspaceFiles } from "./workspace_files.js";

const ACTIVE = ["queued", "running", "awaiting_approval", "awaiting_tool_results"];

/** Events come in bursts, and one request covers a whole burst. */
const CHECK_DELAY_MS = 250;

/** After this much output, the run may have reached its cap, which no event reports. */
const MUCH_OUTPUT_CHARS = 50_000;

/** One run, live or past: its state, its questions, its output, its files and its calls. */
export class RunView {
  id = "";

  #api;
  #approvals;
  #files;
  #workspace;
  #output = new Output();
  #timeline = new Timeline();
  #retry = find("input", "retry");
  #following = new AbortController();
  /** For an active run, `queued` or `running`. What it waits for is known from the approvals and the tool calls. */
  #status = "";
  /** @type {number[]} The ids of the calls that wait for the run's caller. */
  #awaited = [];
  #callsItsCaller = false;
  #uncheckedChars = 0;
  #isChecking = false;

  /**
   * @param {Api} api
   * @param {Approvals} approvals
   */
  constructor(api, approvals) {
    this.#api = api;
    this.#approvals = approvals;
    this.#files = new RunFiles(api);
    this.#workspace = new WorkspaceFiles(api);

    api.addEventListener("connection", () => this.#showState());
    approvals.addEventListener("update", () => this.#onPoll());
    this.#files.addEventListener("undone", () => this.#showUndone().catch(showProblem));
    onPress(find("button", "cancel"), () => api.post(`${this.#path}/cancel`));
    onPress(find("button", "resume"), () => this.#resume());
  }

  /**
   * Resolves with the run once it is on the page, and goes on following it.
   * @param {string} id
   */
  async open(id) {
    if (id === this.id) this.#stopFollowing();
    else this.close();
    this.id = id;

    const { signal } = this.#following;
    const run = await this.#read(signal).catch((error) => {
      if (!signal.aborted) this.close();
      throw error;
    });

    for (const part of [this.#output, this.#timeline, this.#files, this.#workspace]) part.clear();
    this.#retry.checked = false;
    // The outcome is shown only after all events, so that "success" never appears above partial output.
    this.#show(run, { ended: false });

    this.#follow(signal).catch(showProblem);
    return run;
  }

  close() {
    this.#stopFollowing();
    this.id = "";
    this.#status = "";

    find("section", "run").hidden = true;
    find("p", "no-run").hidden = false;
  }

  #stopFollowing() {
    this.#following.abort();
    this.#following = new AbortController();
    this.#callsItsCaller = false;
    this.#uncheckedChars = 0;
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
    this.#output.settle(run);
    this.#show(run, { ended: true });
    this.#approvals.refresh();
    await this.#files.show(run);
  }

  /** @param {RunEvent} event */
  #onEvent({ type, data }) {
    if (type === "output") {
      this.#output.write(data.stream, data.text);
      this.#uncheckedChars += data.text.length;
    }
    if (type === "call") this.#timeline.begin(data);
    if (type === "result") this.#timeline.end(data);
    if (type === "approval") this.#approvals.refresh();
    if (type === "tool_call") this.#callsItsCaller = true;
    if (this.#callsItsCaller || this.#status === "queued") this.#checkSoon();
  }

  /** Looks for the changes that no event reports. */
  #onPoll() {
    this.#showState();

    if (this.#status === "queued" || this.#callsItsCaller || this.#uncheckedChars > MUCH_OUTPUT_CHARS) {
      this.#checkSoon();
    }
    if (this.#status === "interrupted") this.#checkResumed().catch(() => {});
  }

  async #checkSoon() {
    if (this.#isChecking || !ACTIVE.includes(this.#status)) return;
    const { signal } = this.#following;

    this.#isChecking = true;
    await new Promise((resolve) => setTimeout(resolve, CHECK_DELAY_MS));
    this.#uncheckedChars = 0;
    // If this fails, the next poll tries again.
    const run = ACTIVE.includes(this.#status) && await this.#read(signal).catch(() => {});
    this.#isChecking = false;

    if (run && ACTIVE.includes(run.status) && ACTIVE.includes(this.#status)) this.#showProgress(run, run.status);
  }

  /** The program that started a run may resume it, as the clients do after a restart. */
  async #checkResumed() {
    const { id } = this;
    const [run] = await this.#api.runsStartingWith(id, this.#following.signal);
    if (run && run.status !== "interrupted") await this.open(id);
  }

  async #resume() {
    const { id } = this;

    await this.#api.post(`${this.#path}/resume`, { retry: this.#retry.checked, wait: false });
    if (this.id === id) await this.open(id);
  }

  async #showUndone() {
    const { resumable, workspace } = await this.#read(this.#following.signal);

    find("div", "resuming").hidden = !resumable;
    await this.#workspace.show(workspace);
  }

  /**
   * @param {Run} run
   * @param {{ ended: boolean }} progress
   */
  #show(run, { ended }) {
    const isLoading = !ended && !ACTIVE.includes(run.status);

    find("div", "metadata").replaceChildren(...metadataLinks(run));
    find("div", "displays").replaceChildren(...(isLoading ? [] : displayFigures(run.displays)));
    find("div", "ending").replaceChildren(...(ended ? outcomeOf(run) : []));
    find("div", "resuming").hidden = !(ended && run.resumable);
    find("section", "run").hidden = false;
    find("p", "no-run").hidden = true;

    this.#showProgress(run, isLoading ? "loading" : run.status);
    if (!isLoading) this.#workspace.show(run.workspace);
  }

  /**
   * @param {Run} run
   * @param {string} status
   */
  #showProgress(run, status) {
    const facts = find("span", "run-facts");
    facts.textContent = headlineOf(run, status !== "loading" && !ACTIVE.includes(status));
    facts.title = run.run_id;

    this.#status = status.startsWith("awaiting") ? "running" : status;
    this.#output.markTruncated(run);
    this.#awaited = run.calls.filter((call) => call.status === "awaiting_tool_results").map(({ id }) => id);
    this.#showToolCalls(run.tool_calls ?? []);
    this.#showState();
  }

  /** @param {ToolCall[]} calls */
  #showToolCalls(calls) {
    const place = find("div", "tool-calls");
    const card = calls.length > 0 ? toolCallsCard(calls) : undefined;
    const wasEmpty = place.textContent === "";

    if (place.textContent === (card?.textContent ?? "")) return;

    place.replaceChildren(...card ? [card] : []);
    if (card && wasEmpty) reveal(card);
  }

  #showState() {
    const isActive = ACTIVE.includes(this.#status);
    const pending = this.#approvals.pending.filter(({ run_id }) => isActive && run_id === this.id);

    let status = this.#status;
    if (isActive && this.#awaited.length > 0) status = "awaiting_tool_results";
    if (pending.length > 0) status = "awaiting_approval";
    if (isActive && !this.#api.isConnected) status = "disconnected";

    // A screen reader announces every replacement.
    const [place, badge] = [find("span", "run-status"), statusBadge(status)];
    if (place.textContent !== badge.textContent) place.replaceChildren(badge);

    const list = find("div", "run-approvals");
    const first = list.firstElementChild;
    this.#approvals.draw(list, pending);
    if (list.firstElementChild && list.firstElementChild !== first) reveal(list.firstElementChild);

    find("button", "cancel").hidden = !isActive;
    this.#timeline.markWaiting(pending.map(({ call }) => call), this.#awaited);
  }
}
