/** @import { Diff, Run, Undo } from "./api_types.d.ts" */
/** @import { Api } from "./api.js" */

import { messageOf } from "../../../runtime/lib/errors.ts";
import { visible } from "../../../runtime/lib/text.ts";
import { ApiError } from "./api.js";
import { diffLines } from "./diff.js";
import { element, find, onPress, save } from "./elements.js";
import { count, shortId, visibleLines } from "./format.js";

const MAX_ROWS = 200;

/** The files that a run used and changed, with their diff and Undo. Dispatches `undone` when it has restored any. */
export class RunFiles extends EventTarget {
  #api;
  #undo = find("button", "undo");
  #force = find("button", "force-undo");
  #runId = "";
  #diff = "";
  #shown = new AbortController();

  /** @param {Api} api */
  constructor(api) {
    super();
    this.#api = api;

    onPress(this.#undo, () => this.#restore(false));
    onPress(this.#force, () => this.#restore(true));
    find("button", "save-diff").onclick = () => save(new Blob([this.#diff]), `${shortId(this.#runId)}.diff`);
  }

  clear() {
    this.#shown.abort();
    this.#shown = new AbortController();

    find("section", "files").hidden = true;
    find("div", "diff-box").hidden = find("span", "undone").hidden = this.#undo.hidden = true;
    this.#report("");
  }

  /** @param {Run} run A run that has ended. */
  async show(run) {
    const rows = fileRows(run);
    const rest = rows.length - MAX_ROWS;

    this.#runId = run.run_id;
    find("section", "files").hidden = rows.length === 0;
    find("span", "file-count").textContent = count(rows.length);
    find("ul", "file-list").replaceChildren(
      ...rows.slice(0, MAX_ROWS).map(fileRow),
      ...rest > 0 ? [element("li", "note", `And ${count(rest)} more.`)] : [],
    );
    if (run.files_changed.length > 0) await this.#showDiff();
  }

  async #showDiff() {
    const { signal } = this.#shown;

    try {
      /** @type {Diff} */
      const { diff, undone } = await this.#api.get(`runs/${this.#runId}/diff`, signal);

      this.#diff = diff;
      find("pre", "diff").replaceChildren(...diffLines(diff));
      find("div", "diff-box").hidden = diff === "";
      find("span", "undone").hidden = !undone;
      this.#undo.hidden = undone;
    } catch (error) {
      if (!signal.aborted) this.#report(`The diff cannot be shown. ${messageOf(error)}`);
    }
  }

  /** @param {boolean} force */
  async #restore(force) {
    const { signal } = this.#shown;

    try {
      /** @type {Undo} */
      const { not_restored } = await this.#api.post(`runs/${this.#runId}/undo`, { force });
      if (signal.aborted) return;

      const lines = not_restored.map(({ path, reason }) => `  ${visible(path)}: ${reason}.`);
      this.#report(lines.length > 0 ? ["These files were not restored:", ...lines].join("\n") : "");
      this.dispatchEvent(new Event("undone"));
      await this.#showDiff();
    } catch (error) {
      if (signal.aborted || !(error instanceof ApiError && error.status === 409)) throw error;
      this.#report(error.message, { offersForce: !force });
    }
  }

  /** @param {string} text */
  #report(text, { offersForce = false } = {}) {
    find("p", "undo-text").textContent = visibleLines(text);
    find("div", "undo-problem").hidden = text === "";
    this.#force.hidden = !offersForce;
  }
}

/** @typedef {{ path: string, use: string, error?: string }} FileRow */

/**
 * One row for each file, however many operations it took. Failures come first, and then changes.
 * @param {Run} run
 */
function fileRows({ file_errors, files_changed, files_used }) {
  /** @type {Map<string, FileRow>} */
  const rows = new Map();

  for (const { path, operation, code, message } of file_errors) {
    rows.set(path, { path, use: "failed", error: `${operation}: ${message} (${code})` });
  }
  for (const { path, change } of files_changed) rows.set(path, { ...rows.get(path), path, use: change });
  for (const path of files_used) if (!rows.has(path)) rows.set(path, { path, use: "used" });
  return [...rows.values()];
}

/** @param {FileRow} row */
function fileRow({ path, use, error }) {
  const why = error ? [" ", element("span", "failed", visible(error))] : [];
  return element(
    "li",
    "",
    element("span", `use ${use}`, use),
    element("span", "fill", element("code", "", visible(path)), ...why),
  );
}
