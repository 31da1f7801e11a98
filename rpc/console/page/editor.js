/** @import { Script } from "./answers.d.ts" */

import { isRecord, parseJson, stringifyJson } from "../../../runtime/lib/json.ts";
import { messageOf } from "../../../runtime/lib/errors.ts";
import { CodeArea } from "./code_area.js";
import { find } from "./elements.js";
import { exampleIn } from "./examples.js";
import { attempt } from "./problem.js";

/** The form in which a script is written. */
export class Editor {
  #area = new CodeArea();
  #language = find("select", "language");
  #inputs = find("textarea", "inputs");
  #inputsBox = find("details", "inputs-box");
  #start = find("button", "start");
  #draftKept = find("p", "draft-kept");
  /** Whether the form holds work that no run has a copy of. */
  #edited = false;

  /** @param {(script: Script) => Promise<void>} run */
  constructor(run) {
    const form = find("form", "editor");

    form.addEventListener("input", ({ target }) => this.#edited ||= target !== this.#language);
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      if (!this.#start.ariaDisabled) attempt(() => this.#submit(run));
    });
    form.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      if (!event.repeat) form.requestSubmit();
    });

    this.#language.addEventListener("change", () => this.#changeLanguage());
    this.#load({ language: "python", code: exampleIn("python") });
  }

  /**
   * Shows a past run's script, but asks first if that would lose edits. A job's prompt is no script to edit.
   * @param {Script} script
   */
  offer(script) {
    if (!Array.from(this.#language.options).some(({ value }) => value === script.language)) return;
    if (!this.#edited) return this.#load(script);

    this.#draftKept.hidden = false;
    find("button", "replace-draft").onclick = () => this.#load(script);
  }

  /** @param {Script} script */
  #load({ code, language, inputs }) {
    const hasInputs = isRecord(inputs) && Object.keys(inputs).length > 0;

    this.#language.value = language;
    this.#area.show(code, language);
    this.#inputs.value = hasInputs ? stringifyJson(inputs, 2) : "";
    this.#inputsBox.open = hasInputs;

    this.#edited = false;
    this.#draftKept.hidden = true;
  }

  #changeLanguage() {
    const { code } = this.#area;
    const language = this.#language.value;

    const isExample = Array.from(this.#language.options).some(({ value }) => code === exampleIn(value));
    this.#area.show(isExample ? exampleIn(language) : code, language);
  }

  /** @param {(script: Script) => Promise<void>} run */
  async #submit(run) {
    const script = { code: this.#area.code, language: this.#language.value, inputs: this.#readInputs() };
    const inputsText = this.#inputs.value;

    this.#start.ariaDisabled = "true";
    await run(script).finally(() => this.#start.ariaDisabled = null);

    this.#edited = script.code !== this.#area.code || inputsText !== this.#inputs.value;
    this.#draftKept.hidden = true;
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
