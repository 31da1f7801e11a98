/** @import { Schema, Tool } from "./api_types.d.ts" */
/** @import { Api } from "./api.js" */

import { element, find } from "./elements.js";
import { fieldLists } from "./schema_fields.js";

/** The tools that this token may call, by toolset. */
export class ToolList {
  #api;
  #filter = find("input", "tool-filter");
  /** @type {Tool[]} */
  #tools = [];

  /** @param {Api} api */
  constructor(api) {
    this.#api = api;
    this.#filter.addEventListener("input", () => this.#draw());
  }

  async show() {
    /** @type {{ tools: Tool[] }} */
    const { tools } = await this.#api.get("tools");

    this.#tools = tools;
    this.#draw();
  }

  #draw() {
    const wanted = this.#filter.value.trim().toLowerCase();
    const matches = this.#tools.filter((tool) =>
      [tool.name, tool.toolset, tool.description].some((text) => text.toLowerCase().includes(wanted))
    );

    const groups = Array.from(Map.groupBy(matches, (tool) => tool.toolset)).flatMap(([toolset, tools]) => [
      element("h3", "toolset", toolset),
      element("div", "panel", ...tools.map(toolEntry)),
    ]);
    if (groups.length === 0) groups.push(element("p", "panel empty", "No tools to show."));

    find("div", "tool-list").replaceChildren(...groups);
  }
}

/** @param {Tool} tool */
function toolEntry({ name, description, effects, input_schema, output_schema = {} }) {
  const summary = element(
    "summary",
    "",
    element("code", "", name),
    element("span", "name fill", description),
    ...effects.map((effect) => element("span", "tag", effect)),
  );

  const fields = [...fieldSection("Arguments", input_schema), ...fieldSection("Result", output_schema)];
  return element("details", "tool", summary, element("div", "facts", element("p", "", description), ...fields));
}

/**
 * @param {string} label
 * @param {Schema} schema
 */
function fieldSection(label, schema) {
  const lists = fieldLists(schema);
  return lists.length > 0 ? [element("h3", "", label), ...lists] : [];
}
