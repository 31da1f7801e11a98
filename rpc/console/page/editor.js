/** @import { Script } from "./api_types.d.ts" */

import { isRecord, parseJson, stringifyJson } from "../../../runtime/lib/json.ts";
import { messageOf } from "../../../runtime/lib/errors.ts";
import { CodeArea } from "./code_area.js";
import { attempt, find } from "./elements.js";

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

export class Editor {
  #area = new CodeArea();
  #language = find("select", "language");
  #inputs = find("textarea", "inputs");
  #inputsBox = find("details", "inputs-box");
  #start = find("button", "start");
  #draftKept = find("p", "draft-kept");
  /** Whether the form has edits that have not been run. */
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
   * Shows a past run's script, but asks first if that would lose edits. It ignores a job's prompt, which is not a script.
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
