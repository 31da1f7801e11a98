/** @import { Run, RunOptions, Submission } from "./api_types.d.ts" */

import { isRecord, parseJson, stringifyJson } from "../../../runtime/lib/json.ts";
import { messageOf } from "../../../runtime/lib/errors.ts";
import { CodeArea } from "./code_area.js";
import { attempt, find } from "./elements.js";
import { optionTags } from "./run_options.js";
import { storedDraft } from "./storage.js";

const MARKER = /\[secret [^\]\n]+\]/;
const NO_ORIGIN = { runId: "", options: {}, masked: false, edited: false };

const PYTHON_EXAMPLE = `# Every tool is a function on \`tools\`.
entries = tools.list_files(path=".")["entries"]

for entry in entries[:20]:
    print(entry["type"], entry["path"])

# The last expression is the result.
{"entries": len(entries)}
`;

const JAVASCRIPT_EXAMPLE = `// Every tool is a function on \`tools\`.
const { entries } = await tools.list_files({ path: "." });

for (const entry of entries.slice(0, 20)) {
  console.log(entry.type, entry.path);
}

return { entries: entries.length };
`;

/** @param {string} language */
function exampleIn(language) {
  return language === "python" ? PYTHON_EXAMPLE : JAVASCRIPT_EXAMPLE;
}

/** @typedef {(submission: Submission) => Promise<string>} Start Resolves with the new run's id. */

/**
 * What the editor knows beyond its fields.
 * @typedef {object} Origin
 * @property {string} runId The run whose script this is, or was before it was edited.
 * @property {RunOptions} options That run's other arguments, which a new run gets too.
 * @property {boolean} masked Whether the server masked a secret in that run's script.
 * @property {boolean} edited Whether there are edits that have not been run.
 */

/** @typedef {Origin & { code: string, language: string, inputs: string }} Draft */

/** The form in which a script is written. Its content survives a reload. */
export class Editor {
  #area = new CodeArea();
  #language = find("select", "language");
  #inputs = find("textarea", "inputs");
  #inputsBox = find("details", "inputs-box");
  #start = find("button", "start");
  #draftKept = find("p", "draft-kept");
  /** @type {Origin} */
  #origin = NO_ORIGIN;
  #isSaved = true;

  /** @param {Start} start */
  constructor(start) {
    const form = find("form", "editor");

    form.addEventListener("input", ({ target }) => target !== this.#language && this.#update({ edited: true }));
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      if (!this.#start.ariaDisabled) attempt(() => this.#submit(start));
    });
    form.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      if (!event.repeat) form.requestSubmit();
    });

    this.#language.addEventListener("change", () => this.#changeLanguage());
    find("button", "drop-options").addEventListener("click", () => this.#update({ options: {}, edited: true }));
    addEventListener("beforeunload", (event) => this.#origin.edited && !this.#isSaved && event.preventDefault());

    const draft = JSON.parse(storedDraft.read() ?? "{}");
    this.#load({ ...NO_ORIGIN, language: "python", code: exampleIn("python"), inputs: "", ...draft });
  }

  /**
   * Shows a past run's script, but asks first if that would lose edits. It ignores a job's prompt, which is not a script.
   * @param {Run} run
   * @param {RunOptions} options
   */
  offer({ run_id: runId, code, language, inputs, masked }, options) {
    const isScript = Array.from(this.#language.options).some(({ value }) => value === language);
    // The editor may have the run's script as it was typed, with no secret masked.
    const isShown = runId === this.#origin.runId && !this.#origin.edited && language === this.#language.value;

    this.#draftKept.hidden = true;
    if (!isScript || isShown) return;

    const text = Object.keys(inputs).length > 0 ? stringifyJson(inputs, 2) : "";
    const load = () => this.#load({ runId, options, masked, edited: false, code, language, inputs: text });
    if (!this.#origin.edited) return load();

    this.#draftKept.hidden = false;
    find("button", "replace-draft").onclick = load;
  }

  /** @param {Draft} draft */
  #load({ code, language, inputs, ...origin }) {
    this.#language.value = language;
    this.#area.show(code, language);
    this.#inputs.value = inputs;
    this.#inputsBox.open = inputs !== "";

    this.#draftKept.hidden = true;
    this.#update(origin);
  }

  /**
   * Call after any change, to save the draft.
   * @param {Partial<Origin>} changes
   */
  #update(changes) {
    this.#origin = { ...this.#origin, ...changes };
    const tags = optionTags(this.#origin.options);

    find("span", "option-tags").replaceChildren(...tags);
    find("p", "options").hidden = tags.length === 0;
    find("p", "masked").hidden = this.#marker() === undefined;

    const fields = { code: this.#area.code, language: this.#language.value, inputs: this.#inputs.value };
    this.#isSaved = storedDraft.write(JSON.stringify({ ...this.#origin, ...fields }));
  }

  /** A `[secret NAME]` that the server put in the place of a secret, if one is left. */
  #marker() {
    const { masked, options } = this.#origin;
    return masked ? MARKER.exec(this.#area.code + this.#inputs.value + JSON.stringify(options))?.[0] : undefined;
  }

  #changeLanguage() {
    const { code } = this.#area;
    const language = this.#language.value;

    const isExample = Array.from(this.#language.options).some(({ value }) => code === exampleIn(value));
    this.#area.show(isExample ? exampleIn(language) : code, language);
    this.#update({});
  }

  /** @param {Start} start */
  async #submit(start) {
    const marker = this.#marker();
    if (marker) {
      throw new Error(`The script was not run, because ${marker} only stands for a secret. Replace it first.`);
    }

    const { tools } = this.#origin.options;
    if (tools) {
      throw new Error(
        `The script was not run, because only the program that started it has these tools: ${tools.join(", ")}. ` +
          "Clear the options to run it without them.",
      );
    }

    const { code } = this.#area;
    const submission = { ...this.#origin.options, code, language: this.#language.value, inputs: this.#readInputs() };
    const inputsText = this.#inputs.value;

    this.#start.ariaDisabled = "true";
    const runId = await start(submission).finally(() => this.#start.ariaDisabled = null);

    this.#draftKept.hidden = true;
    this.#update({ runId, masked: false, edited: code !== this.#area.code || inputsText !== this.#inputs.value });
  }

  #readInputs() {
    if (this.#inputs.value.trim() === "") return undefined;

    try {
      const inputs = parseJson(this.#inputs.value);
      if (!isRecord(inputs)) throw new Error('Give each value a name, as in { "name": "value" }.');
      return inputs;
    } catch (error) {
      this.#inputsBox.open = true;
      this.#inputs.focus();
      throw new Error(`The inputs are not a JSON object. ${messageOf(error)}`);
    }
  }
}
